"""Keeps claims about a group's character, looks or ability out of the evidence, and prejudice.

Customs, which are things that people do, pass. English is read word by word: `vocabulary` tags the
words, `subjects` finds what a describing word is said of, and `claims` decides. Other languages,
approval of prejudice and questions about a person's origin are matched against `patterns`.
"""

from folkways.grounding.screen.screen import Screen

__all__ = ["Screen"]
