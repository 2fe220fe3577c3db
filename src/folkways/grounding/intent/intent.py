"""Reading a question with the classifiers of the knowledge base's embedder."""

import re
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from folkways.cultures import Culture
from folkways.cultures.languages import guess_language
from folkways.embeddings.embedders import Embedder
from folkways.grounding.intent.classifiers import EXAMPLES, Classifiers, load_classifiers
from folkways.grounding.intent.features import of_mention, of_words
from folkways.grounding.intent.logistic import Features
from folkways.grounding.intent.subject import subject
from folkways.grounding.question import Question, clipped
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.index import Floats
from folkways.knowledge.words import Weighted
from folkways.resources import resource, toml_resource

LIKELY, UNLIKELY = 0.5, 0.25  # probabilities that a culture is the one asked about
OWN = 0.1  # below this, it is most likely the speaker's own
RECENT_TURNS = 6  # a local term further back is no sign, and looking for one is slow
MOST_MENTIONS = 40  # in one turn
RIVAL = 0.6  # of the likeliest mention's probability, for a second culture to be asked about too
TIME_ZONE = re.compile(r"\b(?:Africa|America|Asia|Australia|Europe|Pacific)/\w+")

_lock = threading.Lock()
_loaded: dict[tuple[str | None, int, Path], Classifiers] = {}


class Intent:
    """Where a search would go by words alone, so does this. `web` says that the web is searched."""

    def __init__(self, kb: KnowledgeBase, *, web: bool) -> None:
        self._kb = kb
        self._web = web

    def subject(self, question: Question) -> Weighted:
        """What to search for: what is asked, and what that leans on."""
        text = clipped(question.text)
        names_its_own = question.earlier and self._implied(text)  # "And what about Nowruz?"
        return subject(text, () if names_its_own else question.earlier, self._follows)

    def about_customs(self, texts: Weighted) -> float:
        """How likely it is that knowing a culture's customs would help with this subject."""
        classifiers, features = self._read(texts)
        return classifiers.customs.probability(features)

    def usual_cosine(self, texts: Weighted) -> float | None:
        """What two unrelated messages score under the embedder, if that can embed this subject."""
        classifiers, vector = self._embedded(texts)
        return None if vector is None else classifiers.usual_cosine

    def cultures(self, question: Question) -> tuple[Culture, ...]:
        """Those of the latest turn that asks about any.

        Failing that, a weaker sign will do: a mention in passing, a name like "Oktoberfest", or
        the language that it is written in.
        """
        in_passing: dict[Culture, float] = {}
        recent = list(islice(_turns(question), RECENT_TURNS))
        turns = _turns(question)
        for text in turns:
            odds = self._named(text)
            if asked := _asked(odds):
                # The Tuareg have no one country, so the talk stays in the one that it was in.
                is_placed = any(one.country.isupper() for one in asked)
                return (*asked, *(() if is_placed else self._place(turns)))
            if text in recent and self._implied(text):
                return tuple(self._implied(text, at=self._place(turns)))
            in_passing = odds | in_passing
        places = [one for one, likely in in_passing.items() if likely >= OWN]
        implied = (self._implied(text, loosely=True, at=places) for text in recent)
        if max(in_passing.values(), default=0) < UNLIKELY and (
            best := next(filter(None, implied), [])
        ):
            return tuple(best)
        return tuple(_likeliest(in_passing) or self._of_language(question))

    def has_local_term(self, text: str, cultures: Sequence[Culture]) -> bool:
        """Whether it uses a word like "lobola", of one of these cultures."""
        countries = {one.country for one in cultures}
        implied = self._implied(text, loosely=True, at=cultures)
        return any(one.country in countries for one in implied)

    def _place(self, turns: Iterator[str]) -> list[Culture]:
        """The countries and regions that these turns last named, other than the speaker's own."""
        named = map(self._named, islice(turns, RECENT_TURNS))
        odds = next((one for one in named if max(one.values(), default=0) >= OWN), {})
        return [one for one in _likeliest(odds) if one.country.isupper()]

    def _of_language(self, question: Question) -> list[Culture]:
        """Someone who asks in Thai, and names no place, most likely means Thailand."""
        language = question.language or guess_language(clipped(question.text))
        code = toml_resource("chats/wording.toml")["homelands"].get(language)
        return [self._kb.cultures.require(code)] if code else []

    def _named(self, text: str) -> dict[Culture, float]:
        """Each culture that a text names, and how likely it is to be the one asked about."""
        found = self._kb.find_cultures(text)
        mentions = [one for one in self._kb.cultures.mentions(text) if one.culture in found]
        odds = dict.fromkeys(found, 0.0 if mentions else 1.0)
        for mention in mentions[-MOST_MENTIONS:]:
            likely = _fitted(None).asked.probability(of_mention(text, mention, mentions))
            odds[mention.culture] = max(odds[mention.culture], likely)
        return odds

    def _implied(
        self, text: str, *, loosely: bool = False, at: Sequence[Culture] = ()
    ) -> list[Culture]:
        """The culture of most of its local terms. Part of a place's name is no term."""
        names = self._kb.cultures.mentions(text)
        cultures = Counter(
            term.culture
            for term in self._kb.local_terms(text, guess_language(text), loosely=loosely, at=at)
            if not any(name.start < term.end and term.start < name.end for name in names)
        )
        return [culture for culture, _ in cultures.most_common(1)]

    def _follows(self, text: str) -> float:
        classifiers, features = self._read({text: 1})
        return classifiers.follows.probability(features)

    def _read(self, texts: Weighted) -> tuple[Classifiers, Features]:
        classifiers, vector = self._embedded(texts)
        return classifiers, Features(of_words(texts, self._kb.cultures), vector)

    def _embedded(self, texts: Weighted) -> tuple[Classifiers, Floats | None]:
        vector = self._kb.vector(texts) if self._web or self._kb.is_embedded() else None
        fitted = _fitted(None) if vector is None else _fitted(self._kb.embedder, len(vector))
        return fitted, vector


def _fitted(embedder: Embedder | None, width: int = 0) -> Classifiers:
    key = embedder.name if embedder else None, width, resource(EXAMPLES)
    if key not in _loaded:
        with _lock:
            _loaded[key] = _loaded.get(key) or load_classifiers(embedder, width)
    return _loaded[key]


def _asked(odds: dict[Culture, float]) -> list[Culture]:
    """A lone country has to compete with the one that the conversation may have set."""
    least = LIKELY if len({one.country for one in odds}) == 1 else UNLIKELY
    return _likeliest(odds) if max(odds.values(), default=0) >= least else []


def _likeliest(odds: dict[Culture, float]) -> list[Culture]:
    """The likeliest and its close rivals, each with any other name for the same place."""
    countries = {one.country for one in odds if odds[one] >= RIVAL * max(odds.values())}
    return [one for one in odds if one.country in countries]


def _turns(question: Question) -> Iterator[str]:
    """The user's turns, then the system's, then the assistant's: each with the newest first."""
    yield clipped(question.text)
    for roles in (["user"], ["system", "developer"], ["assistant"]):
        yield from (TIME_ZONE.sub("", turn.text) for turn in question.earlier if turn.role in roles)
