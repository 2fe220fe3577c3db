"""What a message is after: its subject, the culture it asks about, and whether customs matter.

Three small classifiers decide, fitted to the model-written examples in `chats/train.jsonl`.
"""

from folkways.grounding.intent.intent import Intent

__all__ = ["Intent"]
