"""Assertions and paths in words, as a small model will read them."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from folkways.cultures import Cultures
from folkways.cultures.wording import TAKES_THE
from folkways.graph import english
from folkways.graph.model import Assertion, Graph
from folkways.graph.paths import GraphPath
from folkways.resources import fill, resource, toml_resource

ACTOR = re.compile(
    r"(?<![A-Za-z\d-])(?<!\d )(?<!Gen )(?<!\ban )(?<!\bthe )"
    r"(?:[Pp]erson ?)?[xXｘＸ](?![A-Za-z\d光線-])(?! \d)"
)
FULL_STOP = re.compile(r"(?<!\b[ap]\.m)[\s.。．]+$")
OPENS_A_CLAUSE = english.DETERMINERS | {"someone", "everyone", "people", "others", "they"}


class Narrator:
    """Puts one graph's assertions and paths into sentences, in the graph's language."""

    def __init__(self, graph: Graph, cultures: Cultures) -> None:
        self._language = graph.language.split("-")[0]
        name = f"sentences/{self._language}.toml"
        self._words: Mapping[str, Any] = toml_resource(
            name if resource(name).is_file() else "sentences/neutral.toml"
        )
        self._clause = cache(self._make_clause)  # paths repeat their actions many times over
        culture = graph.culture
        self._place = cultures.name_in(culture, graph.language)
        if self._language == "en" and TAKES_THE.search(culture.name):
            self._place = f"the {culture.name}"
        elif not culture.code.isupper() and cultures.adjective(culture) == culture.name:
            self._place = fill(self._words.get("people", "{name}"), name=self._place)

    def assertion(self, assertion: Assertion) -> str:
        """As in: In Japan, if a guest enters a home, then the guest takes off their shoes."""
        return self._say(self._words["assertion"], assertion)

    def path(self, path: GraphPath) -> str:
        """The first assertion in full, then a short sentence for each further step."""
        first, *rest = path.assertions
        opening = {**self._words["assertion"], **self._words.get("opening", {})}
        steps = (self._say(self._words["step"], assertion) for assertion in rest)
        return str(self._words["gap"]).join([self._say(opening, first), *steps])

    def _say(self, templates: Mapping[str, str], assertion: Assertion) -> str:
        follower = "other" if assertion.relation.startswith("o") else "again"
        # Our prompts ask for a subject, and guessing would read "close friends dance" as a verb.
        may_be_bare = not assertion.reply
        sentence = fill(
            templates[assertion.relation],
            place=self._place,
            head=self._clause(assertion.head, subject="first" if may_be_bare else None, x="first"),
            tail=self._clause(assertion.tail, subject=follower if may_be_bare else None, x="again"),
        )
        return sentence.replace(".m..", ".m.")

    def _make_clause(self, action: str, *, subject: str | None, x: str) -> str:
        """The action, fit to stand inside a sentence. `subject` and `x` are keys of `actors`."""
        clause = FULL_STOP.sub("", " ".join(action.split()))
        if actors := self._words.get("actors"):
            clause = ACTOR.sub(actors[x], clause)
            if self._language == "en":
                return _english_clause(clause, subject and actors[subject])
        return clause


def _english_clause(clause: str, subject: str | None) -> str:
    """Give a subject to a bare `buys groceries`, `cook a meal` or `greeting the elders`."""
    if not (words := clause.split()):
        return clause
    lowered = [word.lower() for word in words]
    rest = lowered[1:]
    if lowered[0] == "to" and rest and english.base_form(rest[english.skip_adverbs(rest)]):
        words, lowered = words[1:], rest
    place = english.skip_adverbs(lowered)
    if subject and (verb := _bare_verb(lowered, place)):
        return " ".join([subject, *lowered[:place], verb, *words[place + 1 :]])
    return " ".join([lowered[0], *words[1:]]) if lowered[0] in OPENS_A_CLAUSE else clause


def _bare_verb(words: list[str], place: int) -> str | None:
    """The third person of the word at `place`, if it is a verb with no subject before it."""
    word, following = words[place], words[place + 1 : place + 3]
    if verb := english.base_form(word):
        second = english.find_verb(following)
        if second is not None and english.may_be_noun(word):
            is_object = word.endswith("s") and following[second].endswith("s")  # "orders drinks"
            if not is_object:
                return None  # "drinks are served"
        return english.third_person(verb)
    takes_object = following and following[0] in english.DETERMINERS
    if takes_object and english.find_verb(words) is None:  # "kneads the dough"
        if re.fullmatch(r"(?!sometimes|afterwards|nowadays|as$)\w+[^s]s", word):
            return word
        if word.endswith("ing") and word != "during":
            return f"is {word}"
    return None
