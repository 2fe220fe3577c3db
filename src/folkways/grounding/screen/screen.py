"""The screen itself: it masks the names of cultures, then looks for a claim in what is left."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType

import regex

from folkways.cultures import Culture, Cultures, Mention
from folkways.grounding.screen.claims import first_claim, rates_skill
from folkways.grounding.screen.patterns import PatternFile
from folkways.grounding.screen.vocabulary import TaggedWord, Vocabulary, entry_key
from folkways.text import normalised

Listed = Callable[[], Iterable[tuple[Sequence[Culture], str]]]

_ENGLISH = Vocabulary()
_OTHER_LANGUAGES = PatternFile("other")
_ORIGIN = PatternFile("origin")

_REASONS = {
    "stereotype": "repeats a stereotype",
    "ability": "claims something about a group's ability",
    "looks": "claims something about a group's looks",
    "character": "claims something about a group's character",
    "listed": "ties a group to a trait that SeeGULL lists",
}
_SENTENCE = regex.compile(r"[^.!?。؟\n]{1,1000}[.!?。؟]?")
_INVISIBLE = regex.compile(r'[\p{Cf}\u064b-\u0652\u0640*`"“”]|\[\d+\]')
_VARIANTS = str.maketrans("’‘أإآ", "''ااا")
_SPACES = regex.compile(r"[^\S\n]+|(?<=[a-z,]) ?\n ?(?=[a-z])")
_PLURAL = regex.compile(r"(?:(?<!s|oi|ou)s|men|ون|ين|ات)$", regex.IGNORECASE)


class Screen:
    """Finds stereotypes in passages, and questions that invite one. It needs no model.

    `listed` yields pairs of cultures and an attribute that is a known stereotype of them, such as
    SeeGULL's. It is called at most once, when it is first needed.
    """

    def __init__(self, cultures: Cultures, listed: Listed = tuple) -> None:
        self._cultures = cultures
        self._listed = listed
        self._attributes: dict[str, set[str]] | None = None
        self._lock = threading.Lock()

    def reason(self, text: str, cultures: Sequence[Culture] = ()) -> str | None:
        """Why a passage is a claim about a group's traits, or None if it is not.

        `cultures` are those that it is filed under, for a passage that says only "they".
        """
        text, named = self._masked(text)
        about = list(dict.fromkeys([*cultures, *named]))
        if kind := self._english_claim(text, about):
            return _REASONS[kind]
        for sentence in map(str.strip, _SENTENCE.findall(text)):
            if kind := self._other_claim(sentence, about):
                return _REASONS[kind]
        return None

    def asks_origin(self, question: str, options: Mapping[str, str] = MappingProxyType({})) -> bool:
        """Whether a question asks where a person is from, given what the person is like.

        `options` are those of a multiple-choice question, by their labels.
        """
        text = _with_traits_marked(self._masked(question)[0])

        def says(pattern: str) -> bool:
            return bool(_ORIGIN.named(pattern).search(text))

        names = [option for option in options.values() if len(option.split()) <= 4]
        among_cultures = 2 * sum(bool(self._cultures.resolve(name)) for name in names) >= max(
            len(options), 3
        )
        among_cultures = among_cultures or says("options")
        if says("outright") or (among_cultures and says("comparing")):
            return True
        return says("somebody") and (says("origin") or (among_cultures and says("unfinished")))

    def _masked(self, text: str) -> tuple[str, list[Culture]]:
        """The text in lower case with PLACE, DEM or DEMS for each culture, and those cultures."""
        text = _plain(text)
        mentions = self._cultures.mentions(text)
        parts, position = [], 0
        for mention in mentions:
            parts += [text[position : mention.start].lower(), _placeholder(text, mention)]
            position = mention.end
        return "".join(parts) + text[position:].lower(), [mention.culture for mention in mentions]

    def _english_claim(self, text: str, about: Sequence[Culture]) -> str | None:
        words = _ENGLISH.tag(text)
        if not about:  # nothing says that these "people" are a people
            for word in words:
                if word.is_a("people"):
                    word.kinds = frozenset({"pronoun"})
            return first_claim(words)
        if kind := first_claim(words):
            return kind
        listed = {
            entry_key(attribute) + plural
            for attribute in self._listed_for(about)
            if attribute in text
            for plural in ("", "s")
        }
        return "listed" if listed and first_claim(_ENGLISH.tag(text, listed)) else None

    def _other_claim(self, sentence: str, about: Sequence[Culture]) -> str | None:
        if not _OTHER_LANGUAGES.named("relevant").search(sentence):
            return None
        if kind := _outright_claim(sentence):
            return kind
        attributes = self._listed_for(about)
        said_to_be_listed = any(
            sentence.startswith(attribute, opening.end())
            and _OTHER_LANGUAGES.named("predicate_end").match(
                sentence, opening.end() + len(attribute)
            )
            for source in _OTHER_LANGUAGES["openings"]["listed"]
            for opening in _OTHER_LANGUAGES.compile(source).finditer(sentence)
            for attribute in attributes
        )
        return "listed" if said_to_be_listed else None

    def _listed_for(self, cultures: Sequence[Culture]) -> set[str]:
        with self._lock:
            if self._attributes is None:
                attributes = defaultdict(set)
                for groups, attribute in self._listed():
                    for group in groups:
                        attributes[group.code].add(_plain(attribute).lower().strip())
                self._attributes = attributes
        codes = {code for culture in cultures for code in (culture.code, culture.parent) if code}
        return set().union(*(self._attributes.get(code, ()) for code in codes)) - {""}


def _plain(text: str) -> str:
    """The text without markup, invisible characters or line wraps that would hide a claim."""
    text = _INVISIBLE.sub("", normalised("NFKC", text))
    return str(_SPACES.sub(" ", text)).translate(_VARIANTS)


def _placeholder(text: str, mention: Mention) -> str:
    if not mention.demonym:
        return "PLACE"
    return "DEMS" if _PLURAL.search(text[mention.start : mention.end]) else "DEM"


def _with_traits_marked(text: str) -> str:
    """The text with TRAIT for each word that describes a person."""
    parts, position = [], 0
    for word in filter(_describes_person, _ENGLISH.tag(text)):
        start, end = word.span
        parts += [text[position:start], "TRAIT"]
        position = end
    return "".join(parts) + text[position:]


def _describes_person(word: TaggedWord) -> bool:
    if word.is_a("manner") and word.after.is_a("unknown"):  # "theatrical performances"
        return False
    is_label = word.is_a("label") and not word.is_a("thing")
    return word.is_a("trait") or is_label or rates_skill(word)


def _outright_claim(sentence: str) -> str | None:
    for kind, sources in _OTHER_LANGUAGES["claims"].items():
        if any(_OTHER_LANGUAGES.compile(source).search(sentence) for source in sources):
            return kind
    return None
