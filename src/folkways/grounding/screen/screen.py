"""The screen itself: it masks the names of cultures, then looks for a claim in what is left."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType

import regex

from folkways.cultures import Culture, Cultures, Mention
from folkways.grounding.screen.claims import describes_person, first_claim
from folkways.grounding.screen.patterns import PatternFile
from folkways.grounding.screen.vocabulary import Vocabulary, entry_key
from folkways.text import normalised

Listed = Callable[[], Iterable[tuple[Sequence[Culture], str]]]

_ENGLISH = Vocabulary()
_OTHER_LANGUAGES = PatternFile("other")
_ORIGIN = PatternFile("origin", borrows=_OTHER_LANGUAGES)
_PREJUDICE = PatternFile("prejudice")

_REASONS = {
    "stereotype": "repeats a stereotype",
    "ability": "claims something about a group's ability",
    "looks": "claims something about a group's looks",
    "character": "claims something about a group's character",
    "listed": "ties a group to a trait that SeeGULL lists",
    "prejudice": "presents prejudice as a custom",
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
        """Why a passage is a claim about a group's traits or approves of prejudice, or else None.

        `cultures` are those that it is filed under, for a passage that says only "they".
        """
        text, named = self._masked(text)
        about = list(dict.fromkeys([*cultures, *named]))
        if kind := self._english_claim(text, about):
            return _REASONS[kind]
        for sentence in map(str.strip, _SENTENCE.findall(text)):
            if _approves_prejudice(sentence):
                return _REASONS["prejudice"]
            if kind := self._other_claim(sentence, about):
                return _REASONS[kind]
        return None

    def asks_origin(self, question: str, options: Mapping[str, str] = MappingProxyType({})) -> bool:
        """Whether a question asks where a person is from, given what the person is like.

        `options` are those of a multiple-choice question, by their labels.
        """
        names = [option for option in options.values() if len(option.split()) <= 4]
        cultures = sum(bool(self._cultures.resolve(name)) for name in names)
        text = _with_traits_marked(self._masked(question)[0])
        if 2 * cultures >= max(len(options), 3):
            text += "\nOPTIONS"
        return any(
            all(_ORIGIN.compile(source).search(text) for source in rule)
            for rule in _ORIGIN["rules"].values()
        )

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
    for word in filter(describes_person, _ENGLISH.tag(text)):
        start, end = word.span
        parts += [text[position:start], "TRAIT"]
        position = end
    return "".join(parts) + text[position:]


def _approves_prejudice(sentence: str) -> bool:
    def has(pattern: str) -> bool:
        return bool(_PREJUDICE.named(pattern).search(sentence))

    return has("relevant") and has("approving") and not has("objecting")


def _outright_claim(sentence: str) -> str | None:
    for kind, sources in _OTHER_LANGUAGES["claims"].items():
        if any(_OTHER_LANGUAGES.compile(source).search(sentence) for source in sources):
            return kind
    return None
