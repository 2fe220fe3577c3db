"""Decides from its context whether a name in a text means a culture.

"Turkey", "Jordan", "French" and "us" may be a bird, a friend, a language and a pronoun.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from folkways.cultures.gazetteer import Gazetteer, Kind, NameMatch, Sense, match_names
from folkways.cultures.grammar import grammar
from folkways.cultures.languages import evident_language, function_words
from folkways.cultures.words import split, word_list

_REACH = 20  # words either side
_ADJECTIVES = (Kind.DEMONYM, Kind.LANGUAGE)


@dataclass(frozen=True)
class Reference:
    """The words `first` to `last`, inclusive, mean this sense."""

    first: int
    last: int
    sense: Sense


class Disambiguator:
    """Weighs the names in one text. A `label` is known to name a group, so needs less context."""

    def __init__(self, text: str, gazetteers: Sequence[Gazetteer], *, label: bool = False) -> None:
        self.text = text
        self.label = label
        self.words = split(text)
        self.language = evident_language(text)
        self._grammar = grammar(self.language) if self.language and self.language != "en" else None
        self._small_words = function_words(self.language or "en")
        self._gazetteers = gazetteers
        # Asked once, since asking for each name would take quadratic time.
        self._all_upper, self._all_lower = text.isupper(), text.islower()
        self._all_title, self._capitalises = text.istitle(), not text[1:].islower()

    def references(self) -> list[Reference]:
        """The names that do mean a culture here, in order."""
        plausible = self._plausible_senses()
        # An unlikely long name may hide a likely short one: "in Niger" is Maltese for Niger.
        if unlikely := {
            found.key
            for found in self._matches
            if found.first not in plausible
            and found.last > found.first
            and not (found.senses[0].vetted or found.senses[0].kind is Kind.PHRASE)
        }:
            plausible = self._plausible_senses(ignored=unlikely)
        return [
            Reference(first, self._starting_at[first].last, self._choose(first, plausible))
            for first in sorted(plausible)
            if not self._is_namesake(first, plausible)
        ]

    def _plausible_senses(self, ignored: Container[str] = ()) -> dict[int, list[Sense]]:
        """The plausible senses of each name, by the index of its first word."""
        self._matches = list(
            match_names(
                self.text, self.words, self._gazetteers, language=self.language, ignored=ignored
            )
        )
        self._ending_at = {found.last: found for found in self._matches}
        self._starting_at = {found.first: found for found in self._matches}
        plausible = {
            found.first: senses
            for found in self._matches
            if (senses := [sense for sense in found.senses if self._is_plausible(found, sense)])
        }
        # A doubtful name counts beside a sure one: "Jordan and Egypt", "Oromia, Ethiopia".
        sure = dict(plausible)
        for found in self._matches:
            if found.first not in sure and (senses := self._supported_by_neighbours(found, sure)):
                plausible[found.first] = senses
        return plausible

    def extent(self, found: Reference) -> tuple[int, int]:
        """A reference's place in the text, with the words that would dangle without it."""
        first, last = found.first, found.last
        while self.after(last) in word_list("cues", "leftover_after") or self._has_clitic(last):
            last += 1
        adjective = found.sense.kind in _ADJECTIVES and last == found.last
        owner = self.words[last].key == "s" and last > found.last
        heads_phrase = self._noun_after(last)
        if not ((adjective or owner) and heads_phrase):  # "at a Thai wedding" keeps "at a"
            while self.before(first) in word_list("cues", "leftover"):
                first -= 1
            if self.before(first) in word_list("cues", "leftover_people"):
                first -= 1
        end = self.words[last].end
        dotted = len(self.words[last].text) == 1 and self.text.startswith(".", end)  # "U.S."
        return self.words[first].start, end + (dotted and found.last > found.first)

    def before(self, index: int) -> str:
        """The key of the word before this one, unless punctuation parts them."""
        return self.words[index - 1].key if index > 0 and self._adjacent(index - 1) else ""

    def after(self, index: int) -> str:
        return self.words[index + 1].key if self._adjacent(index) else ""

    def _noun_after(self, index: int) -> str:
        """The key of the next word, unless it is a small one. "In-laws" is one word here."""
        following = self.after(index)
        if following == "in" and self.after(index + 1) in ("law", "laws"):
            return "inlaws"
        return "" if following in self._small_words else following

    def _gap(self, index: int) -> str:
        return self.text[self.words[index].end : self.words[index + 1].start].strip(" ")

    def _has_clitic(self, index: int) -> bool:
        return (
            index + 1 < len(self.words)
            and self._gap(index) in ("'", "’")
            and (self.words[index].end + 1 == self.words[index + 1].start)
        )

    def _adjacent(self, index: int) -> bool:
        return index + 1 < len(self.words) and self._gap(index) in ("", "-", "_", "'", "’")

    def _is_plausible(self, found: NameMatch, sense: Sense) -> bool:
        if sense.kind is Kind.PHRASE or self.before(found.first) in word_list("cues", "titles"):
            return False
        if self.text.startswith("$", self.words[found.last].end):  # "US$", "NZ$"
            return False
        if found.key in word_list("abbreviations"):
            return self._is_abbreviation(found)
        if sense.vetted and self._stands_alone(found, sense):
            return True
        if self._is_language(found, sense):
            return False
        if sense.kind is Kind.REGION:
            return self._is_region(found)
        if sense.languages and not self._is_foreign_name(found, sense):
            return False
        if self.label and self._is_capitalised(found):
            return found.key != "western" or found.last + 1 not in self._starting_at
        if self._is_local_word(found, sense):
            is_placed = self.before(found.first) in grammar(self.language).towards
            return is_placed or self._stands_out(found) or self._expects_place(found)
        if found.key in word_list("personal"):
            return self._is_place(found, sense) and not (
                self._name_goes_on(found) or self._is_given_away(found)
            )
        if found.key in word_list("ordinary") and self.language not in sense.languages:
            return self._is_proper_noun(found, sense)
        return True

    def _stands_alone(self, found: NameMatch, sense: Sense) -> bool:
        """Whether the text is only the name, or asks the last question again: "and chile?"."""
        if found.last < len(self.words) - 1 or (found.first and sense.kind is not Kind.NAME):
            return False
        return all(word.key in word_list("cues", "again") for word in self.words[: found.first])

    def _is_local_word(self, found: NameMatch, sense: Sense) -> bool:
        """Whether this may be a common word of the text's language, as "finns" is of Swedish."""
        if self._grammar is None:
            return False
        if found.last > found.first:
            return False
        key = self.words[found.first].key
        if key in self._small_words or not self._grammar.ordinary.isdisjoint((key, found.key)):
            return True
        if not sense.vetted or not key.isascii():
            return False
        if any(self.language in other.languages for other in found.senses):
            return False
        if sense.kind in _ADJECTIVES:
            return len(found.key) <= 6 or not self._is_capitalised(found)
        return not self._is_capitalised(found) and (len(found.key) <= 6 or self._capitalises)

    def _stands_out(self, found: NameMatch) -> bool:
        """Whether it is written as only a name is. German gives every noun a capital."""
        if self._all_upper or not self._is_capitalised(found):
            return False
        if self.words[found.first].text.isupper() or self._has_clitic(found.last):  # "Mısır'da"
            return True
        return not self._opens_sentence(found) and self.language != "de"

    def _is_place(self, found: NameMatch, sense: Sense) -> bool:
        if found.key in word_list("generic") and not self._stands_out(found):  # "nice people"
            return False
        # A person's name seldom stands as a city's does in "our Sydney office".
        attributive = (
            sense.kind in (Kind.CITY, Kind.LANGUAGE)
            and self.before(found.first) in word_list("cues", "determiners")
            and self._is_capitalised(found)
            and self._noun_after(found.last)
        )
        return bool(attributive) or self._expects_place(found)

    def _is_given_away(self, found: NameMatch) -> bool:
        """Whether a word nearby shows the other meaning, as "gravy" does for "turkey"."""
        nearby = self.words[max(found.first - _REACH, 0) : found.last + _REACH]
        return not word_list("telltales", found.key).isdisjoint(word.key for word in nearby)

    def _is_capitalised(self, found: NameMatch) -> bool:
        return self.words[found.first].text[0].isupper()

    def _opens_sentence(self, found: NameMatch) -> bool:
        return found.first == 0 or any(mark in self._gap(found.first - 1) for mark in '.?!:\n"“')

    def _name_goes_on(self, found: NameMatch) -> bool:
        """Whether another capitalised word follows, as in "Jordan Smith"."""
        following = self.after(found.last)
        if len(following) < 2 or following in word_list("cues", "cultural"):
            return False
        return self.words[found.last + 1].text.istitle() and not self._all_title

    def _is_abbreviation(self, found: NameMatch) -> bool:
        written = self.words[found.first].text
        if written.isupper() and (not self._all_upper or len(self.words) <= 2):
            return found.key != "la" or self.language in ("en", None)
        before = self.before(found.first)
        typed_loosely = before == "in" and self._all_lower and self._expects_place(found)
        return (before == "the" or typed_loosely) and found.key != "la"

    def _is_proper_noun(self, found: NameMatch, sense: Sense) -> bool:
        capital = self._is_capitalised(found) and not self._all_upper
        if capital and not self._opens_sentence(found):
            return True
        if self._is_given_away(found):
            return False
        # Without a capital: "he is polish" and "off to turkey", but not "to polish" or "a turkey".
        cues = word_list("cues", "being" if sense.kind in _ADJECTIVES else "bare_place")
        return capital or self.before(found.first) in cues or self._expects_place(found)

    def _expects_place(self, found: NameMatch) -> bool:
        before, after = self.before(found.first), self.after(found.last)
        earlier = self.before(found.first - 1) if before else ""
        if after == "s":
            return self.after(found.last + 1) in word_list("cues", "owned_by_place")
        if after in word_list("cues", "cultural") or after in ("人", "料", "で", "の"):
            return True
        has_owner = before in word_list("cues", "determiners")
        if has_owner and self._noun_after(found.last) in word_list("cues", "people"):
            return True
        if before == "from" and earlier in word_list("cues", "people"):
            return True
        if before in ("to", "from", "of", "for", "about"):
            return earlier in word_list("cues", "travel") or earlier in word_list(
                "cues", "cultural"
            )
        if before == "no" and self.language != "pt":
            return False
        if before in word_list("cues", "place"):
            return earlier not in word_list("cues", "personal_verb")
        return before in word_list("cues", "visit")

    def _is_region(self, found: NameMatch) -> bool:
        if not self._is_capitalised(found) or self._name_goes_on(found):
            return False
        if self.label:
            return len(found.key) >= 5
        prepositions = ("in", "di", "en", "em", *(("from", "to") if len(found.key) > 6 else ()))
        placed = self.before(found.first) in prepositions and self._expects_place(found)
        titled = self.after(found.last) in ("province", "prefecture", "region", "county", "state")
        return titled or (placed and len(found.key) >= 4)

    def _is_foreign_name(self, found: NameMatch, sense: Sense) -> bool:
        """Some language has a country called almost anything, so the text's language matters."""
        initial = self.words[found.first].text[0]
        own = self.language in sense.languages
        written = self.words[found.last].end - self.words[found.first].start
        if not own and found.senses[0].vetted:  # that sense speaks for it
            return False
        if sense.kind is Kind.STEM and not own and self._grammar and self._grammar.listed:
            return False
        if initial.lower() == initial.upper():  # a script without capitals
            return own or " " in found.key or len(found.key) >= (5 if self._grammar else 2)
        if sense.kind is Kind.STEM:
            return initial.isupper() and (own or (self.language != "en" and len(found.key) >= 6))
        if own:
            if initial.isupper() or len(found.key) >= 5 or sense.kind in _ADJECTIVES:
                return True
            # A short stem opens many words.
            is_whole = written == len(found.key)
            return not self._capitalises and (
                is_whole or self.before(found.first) in self._small_words
            )
        if sense.kind in _ADJECTIVES:  # too few words may have hidden the language
            is_long = written >= 7 and len(found.key) >= (7 if self._grammar else 5)
            return self.language != "en" and is_long and found.key not in word_list("generic")
        if found.key in word_list("generic") or self._name_goes_on(found):
            return False
        alone = len(self.words) == found.last - found.first + 1
        if self.language == "en":
            return initial.isupper() and len(found.key) >= 6 and self._expects_place(found)
        widely_known = written >= 6 or not (found.key.isascii() or self._grammar)
        return (initial.isupper() and (widely_known or alone)) or (alone and widely_known)

    def _is_language(self, found: NameMatch, sense: Sense) -> bool:
        before, after = self.before(found.first), self.after(found.last)
        if before in word_list("language", "marker_before"):
            return True
        if after in word_list("language", "marker_after"):
            return True
        if self.text.endswith("ภาษา", 0, self.words[found.first].start):
            return True
        if (self._grammar or sense.languages) and sense.kind in _ADJECTIVES:
            rules = [self._grammar] if self._grammar else map(grammar, sense.languages)
            return self._is_foreign_language(found, {cue for own in rules for cue in own.speech})
        if sense.kind is not Kind.LANGUAGE:
            return False
        first, last = self._list_around(found)
        before, after = self.before(first), self.after(last)
        if after in word_list("language", "after") or (after in ("is", "was") and not before):
            return True
        describes = self._noun_after(last) and (after == "family" or not after.endswith("ly"))
        if before in ("speak", "speaks", "spoke", "speaking", "into"):
            return after not in word_list("cues", "cultural")
        on_language = any(word.key in ("language", "languages") for word in self.words[:200])
        cued = before in word_list("language", "before") or (on_language and before != "the")
        return cued and not describes

    def _is_foreign_language(self, found: NameMatch, speech: set[str]) -> bool:
        """It is in "auf Japanisch" and "на японском", but not in "auf japanischen Hochzeiten"."""
        first, last = self._list_around(found)
        if self.after(last) in speech - self._small_words:
            return True
        if any(sense.kind is Kind.LANGUAGE for sense in found.senses):
            has_prefix = not self.words[found.first].key.startswith(found.key.partition(" ")[0])
            return has_prefix or self.before(first) in speech  # "in" is a prefix in Arabic
        return self.before(first) in speech and not self._noun_after(last)

    def _neighbour(self, index: int, step: int) -> NameMatch | None:
        """The name that a comma or a conjunction joins to the word at `index`."""
        names = self._starting_at if step > 0 else self._ending_at
        beside = index + step
        if not 0 <= beside < len(self.words):
            return None
        if self.words[beside].key in word_list("cues", "conjunctions"):
            return names.get(beside + step)
        return names.get(beside) if self._gap(min(index, beside)) in (",", "/") else None

    def _list_around(self, found: NameMatch, reach: int = 8) -> tuple[int, int]:
        """The ends of a list such as "English, French or German"."""
        first, last = found.first, found.last
        for _ in range(reach):
            if earlier := self._neighbour(first, -1):
                first = earlier.first
            if later := self._neighbour(last, 1):
                last = later.last
        return first, last

    def _supported_by_neighbours(
        self, found: NameMatch, sure: dict[int, list[Sense]]
    ) -> list[Sense]:
        sides = (self._neighbour(found.first, -1), self._neighbour(found.last, 1))
        company = [sure[side.first][0] for side in sides if side and side.first in sure]
        places = [sense for sense in company if sense.kind in (Kind.NAME, Kind.CITY)]
        cased = self._is_capitalised(found) or self._all_lower
        if not places or not cased or found.key in word_list("abbreviations"):
            return []
        countries = {sense.code[:2] for sense in places}
        # "In Japan, Jordan bows": a comma alone supports only a part of the same country.
        listed = bool(
            word_list("cues", "conjunctions") & {self.before(found.first), self.after(found.last)}
        )
        listed = listed or all(sides)
        return [
            sense
            for sense in found.senses
            if (listed and sense.kind in (Kind.NAME, Kind.CITY))
            or (sense.kind in (Kind.NAME, Kind.CITY, Kind.REGION) and sense.code[:2] in countries)
        ]

    def _choose(self, first: int, plausible: dict[int, list[Sense]]) -> Sense:
        """Of several senses, the one that the rest of the text supports: "Atlanta, Georgia"."""
        senses = plausible[first]
        nearby = [*range(first - _REACH, first), *range(first + 1, first + _REACH)]
        others = {plausible[place][0].code for place in nearby if place in plausible}
        if len(senses[0].code) == 2:  # a country yields only to a vetted region, beside another
            others = {code for code in others if "-" in code}
            senses = [sense for sense in senses if sense.kind is not Kind.REGION]
        countries = {code[:2] for code in others}
        return next((sense for sense in senses if sense.code[:2] in countries), senses[0])

    def _is_namesake(self, first: int, plausible: dict[int, list[Sense]]) -> bool:
        """Whether this is the Paris of "Paris, Texas", or Spain's Cuenca in "Cuenca, Ecuador"."""
        city, last = plausible[first][0], self._starting_at[first].last
        if last + 1 not in plausible or self._gap(last) != ",":
            return False
        areas = [sense.code for sense in plausible[last + 1] if sense.kind is Kind.NAME]
        if not areas or self._neighbour(self._starting_at[last + 1].last, 1):
            return False
        if city.kind is Kind.REGION:
            return all(area[:2] != city.code[:2] for area in areas)
        american = areas[-1].startswith(("US-", "CA-"))
        return city.kind is Kind.CITY and american and areas[-1] != city.code
