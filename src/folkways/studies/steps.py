"""A path as the steps that a rater reads."""

from itertools import pairwise

import regex

from folkways.graph.paths import GraphPath
from folkways.graph.sentences import Narrator
from folkways.resources import toml_resource

SHORT_FORM = r"\b(?:\p{Lu}\p{Ll}{0,2}|Prof|\p{L}|vs|etc)\."
SENTENCE_GAP = regex.compile(
    rf"(?<=[.!?؟।])(?<!{SHORT_FORM})\s+(?![\p{{Ll}}\d])|(?<=[。！？])(?=[^」』）])"
)


def steps_of(path: GraphPath, narrator: Narrator) -> list[str]:
    """The words that each assertion adds to the path's text."""
    lengths = range(1, len(path.assertions) + 1)
    told = [narrator.path(GraphPath(path.subtopic, path.assertions[:n])) for n in lengths]
    return [longer.removeprefix(text).strip() for text, longer in pairwise(["", *told])]


def steps_in(text: str, language: str) -> list[str]:
    """For a path that came as one text, from a table or from a study that stored no steps.

    It is cut where the narrator's words open a step, and if it has none, between sentences.
    """
    own = toml_resource(f"sentences/{language.partition('-')[0]}.toml")
    templates = own or toml_resource("sentences/neutral.toml")
    openers = {step.partition("{")[0] for step in templates["step"].values()}
    opener = "|".join(map(regex.escape, filter(None, openers)))
    if any(character.isalpha() for character in opener):
        steps: list[str] = regex.split(rf"(?<=\.)\s+(?={opener})|(?<=。)(?={opener})", text)
    else:  # arrows, of which the first lies inside the first step
        steps = regex.split(rf"(?<=(?:{opener}).*)\s+(?={opener})", text)
    return steps if len(steps) > 1 else SENTENCE_GAP.split(text)
