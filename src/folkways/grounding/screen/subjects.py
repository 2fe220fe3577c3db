"""The subject of a describing word in an English sentence: a group, a thing or an act."""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from itertools import chain, takewhile

from folkways.grounding.screen.vocabulary import TaggedWord


class Subject(Enum):
    """What a description is said of."""

    NATION = auto()  # a named group
    PEOPLE = auto()  # "they", "the locals", or somebody beside a group's name
    UNCLEAR = auto()
    THING = auto()  # a noun that is not known to be people; also a duty or an occasion
    ACT = auto()  # "it is rude"


GROUP = (Subject.NATION, Subject.PEOPLE)
_NEAR = 12  # words
_LONGEST_CLAUSE = 32  # words
_MODALS = ("can", "may", "might", "could", "would")
_LINKS = ("conjunction", "preposition")  # "but", "since"

# Unions of the kinds in `data/screen/en.toml`.
HEDGE = ("adverb", "degree")
QUALIFIER = ("trait", "mild", "adjective")
SOMEBODY = ("nation", "people", "person")
PUNCTUATION = ("stop", "pause")
PHRASE_END = (*PUNCTUATION, *HEDGE, "conjunction", "closing", "subject")
FUNCTION_WORD = (
    *PHRASE_END,
    *("copula", "helper", "preposition", "determiner", "pronoun", "supposing"),
)


def subject_of(word: TaggedWord) -> Subject:
    """An adjective belongs to the noun after it, or else to the subject before it."""
    subject, noun = subject_before(word), noun_after(word)
    if noun is None:
        return subject
    link = word.previous(*HEDGE, "article")
    equated = link.is_a("copula") and not link.is_a("terming")  # not "get a small gift"
    if subject in GROUP and (noun.is_a(*SOMEBODY) or equated):
        return subject
    if is_nation(noun) or is_nation(noun.after):
        return Subject.NATION
    if noun.is_a("bearing") and noun.after.is_a("preposition"):  # "the rigid nature of the law"
        owner = noun.after.following("determiner", "demonym")
        return Subject.UNCLEAR if owner.is_a(*SOMEBODY, "place") else Subject.THING
    ranked = noun.is_a("person") and word.before.text in ("most", "more")
    return Subject.UNCLEAR if ranked or noun.is_a("bearing", "people") else Subject.THING


def noun_after(word: TaggedWord) -> TaggedWord | None:
    """The "vehicles" of "large, loud and fast vehicles"."""
    if word.after.text == "," and word.after.after.is_a("joining") and word.before.is_a("copula"):
        return None  # "is rude, and devout Muslims": a new clause
    listing = False
    for later in word.later(8):
        if later.text == "," or later.is_a("joining"):
            listing = True
        elif listing:
            enclosed = later.before.is_a("joining") or later.after.is_a("pause", "joining")
            if not (
                later.is_a(*QUALIFIER, *HEDGE, "thing") or (enclosed and later.is_a("unknown"))
            ):
                return None
            listing = later.is_a(*HEDGE)
        elif later.is_a(*FUNCTION_WORD, "fitting"):
            return None
        elif not later.is_a("trait", "mild"):
            return later
    return None


def subject_before(word: TaggedWord) -> Subject:
    """Read back, over "are often said to be rather", to the subject."""
    verb = None
    for earlier in sentence_before(word):
        if earlier.is_a("duty") and word.before.text not in ("so", "too", "really"):
            return Subject.THING
        if earlier.text == "how":
            break
        if earlier.is_a("copula") and _follows_gerund(earlier):
            return Subject.ACT
        if earlier.is_a("copula", "reputed") or earlier.text == "as":
            verb = earlier
        elif _is_filler(earlier, verb):
            continue
        elif verb:
            subject = _subject_of_verb(earlier, verb)
            announced = any(found.is_a("naming") for found in sentence_before(verb.after))
            return (
                Subject.UNCLEAR
                if announced and subject not in GROUP and word.after.text != "to"
                else subject
            )
        elif earlier.text == "it" or (earlier.text.endswith("ing") and word.is_a("manner")):
            return Subject.ACT  # "find slurping rude"
        else:
            return _as_subject(earlier) if earlier.is_a(*SOMEBODY) else Subject.UNCLEAR
    return Subject.UNCLEAR


def _is_filler(word: TaggedWord, verb: TaggedWord | None) -> bool:
    if word.is_a(*HEDGE, "helper", "duty"):
        return True
    if verb and verb.text == "as":  # "portrayed in films as"
        clause = takewhile(lambda other: not other.is_a("copula", "stop"), word.earlier(5))
        if any(other.is_a("reputed") for other in clause):
            return not (is_nation(word) or word.is_a("people", "place"))
    if verb and word.text in ("who", "that"):
        return word.previous("pause").is_a(*SOMEBODY, "demonym")
    if verb:
        return word.is_a("governing") and word.before.is_a("reputed")
    if word.text == "," or word.is_a("joining"):
        return word.previous("pause").is_a(*QUALIFIER, *HEDGE, "copula")
    return word.is_a("article", *QUALIFIER)


def _subject_of_verb(last: TaggedWord, verb: TaggedWord) -> Subject:
    """What the words before a verb name."""
    finite = verb.text not in ("as", "being") and verb.before.text != "to"
    if last.is_a("pause"):  # "Greeks, young and old, are"
        last = next((word for word in sentence_before(last) if word.is_a("pause")), last).before
    could_be_verb = not finite and last.is_a("unknown") and not last.text.endswith("ing")
    if could_be_verb and last.previous(*HEDGE).is_a("nation", "people"):  # "Greeks rank as"
        last = last.previous(*HEDGE)
    opener = (
        last.before if last.is_a("subject") else last.previous("determiner", "demonym", *QUALIFIER)
    )
    if opener.is_a("supposing", "duty") or (last.text == "them" and opener.text.endswith("ing")):
        return Subject.THING
    if last.text == "it" or (
        last.is_a(*SOMEBODY, "demonym") and not (finite and _modifies_thing(opener))
    ):
        return _as_subject(last)
    if subject := _distant_subject(verb):
        return subject
    clause = takewhile(lambda word: not word.is_a(*PUNCTUATION, "duty"), verb.earlier(7))
    passive = next((word for word in clause if word.text in ("are", "were", "been")), None)
    if passive and not finite:  # "are brought up from childhood to be"
        return subject_before(passive.after)
    if verb.text == "being":  # "never stop being"
        return Subject.UNCLEAR
    return Subject.THING if last.is_a(*SOMEBODY) else _as_subject(last)


def _follows_gerund(verb: TaggedWord) -> bool:
    """As in "standing over seated elders is" and "thanking friends can sound"."""
    if not (verb.is_a("singular") or verb.previous(*HEDGE).text in _MODALS):
        return False
    clause = list(takewhile(lambda word: not word.is_a("pause"), sentence_before(verb)))
    if any(is_nation(word) or word.is_a("copula", "place") for word in clause):
        return False
    openers = (word for word in reversed(clause) if not word.is_a(*HEDGE, *_LINKS))
    opener = next(openers, verb)
    return opener.is_a("unknown") and opener.text.endswith("ing")


def _distant_subject(verb: TaggedWord) -> Subject | None:
    """As in "Greeks in the cities are" and "the Greeks I met are"."""
    for word in takewhile(lambda word: not word.is_a("pause"), sentence_before(verb)):
        if (
            word.is_a("copula", "conjunction")
            and word.text != "who"
            and not word.after.is_a("subject")
        ):
            break
        plural = word.is_a("nation", "people") and not word.text.startswith("every")
        supposed = word.previous("determiner", "demonym").is_a("supposing")
        if supposed or (plural and verb.is_a("singular")):
            continue
        if word.after.is_a("preposition", "relative") and (subject := _as_subject(word)) in GROUP:
            return subject
    return None


def _modifies_thing(link: TaggedWord) -> bool:
    """As the "of" in "the diet of Greeks" does."""
    if not link.is_a("preposition") or link.is_a("closing") or link.text == "about":
        return False
    return not link.before.is_a(*SOMEBODY, *FUNCTION_WORD, "share", "bearing", "naming")


def _as_subject(word: TaggedWord) -> Subject:
    if is_nation(word):
        return Subject.NATION
    # A place makes a group of "in Peru, your hosts", but not of "in Peru, the bride".
    several = word.text.endswith(("s", "those"))
    anchor = (lambda other: other.is_a("place", "demonym", "nation")) if several else is_nation
    if word.is_a("people") or (word.is_a("person") and near(word, anchor)):
        return Subject.PEOPLE
    if word.is_a("pronoun") or word.text == "it":
        return Subject.ACT
    return Subject.UNCLEAR if word.is_a(*FUNCTION_WORD, "bearing", "reputed") else Subject.THING


# Where a group is named.


def is_nation(word: TaggedWord) -> bool:
    """As "Greeks", "Greek men" and "the French" are, but not "Greek food" or "in French"."""
    if word.is_a("nation"):
        return True
    if word.is_a("demonym"):
        alone = word.after.is_a(*FUNCTION_WORD, "fitting") and not word.after.is_a("joining")
        return alone and word.before.is_a(
            "determiner", "copula", "person", "stop", "degree", "trait"
        )
    if word.is_a("place"):  # "he comes from Greece"
        link = word.previous("article")
        return link.text == "from" and link.before.is_a("copula", "fitting")
    if word.is_a("people", "person", "bearing") and not word.is_a("subject"):
        link = word.following("copula", "relative")
        origin = link.text in ("of", "from") or (link.text == "in" and word.is_a("anybody"))
        owned = word.is_a("people") and word.previous(*QUALIFIER, "unknown").text == "its"
        placed = origin and link.following("article").is_a("place")
        return owned or placed or word.before.is_a("demonym", "place")
    return False


def hints_at_group(word: TaggedWord) -> bool:
    """As "Greek behaviour", "the locals" and "Greece is" do, but not "in Greece"."""
    if word.is_a("place"):
        return word.previous("article").text != "in"
    return word.is_a("demonym", "people") or is_nation(word)


def beside_name(word: TaggedWord) -> bool:
    """Whether the word's own sentence names a group. A heading, such as "Greeks:", is apart."""
    for side in (word.earlier(_LONGEST_CLAUSE), word.later(_LONGEST_CLAUSE)):
        sentence = takewhile(lambda other: other.text != ":" and not other.is_a("stop"), side)
        if any(other.is_a("demonym") or is_nation(other) for other in sentence):
            return True
    return False


def near(word: TaggedWord, test: Callable[[TaggedWord], bool]) -> bool:
    return any(map(test, chain(word.earlier(_NEAR), word.later(_NEAR))))


def sentence_before(word: TaggedWord) -> Iterator[TaggedWord]:
    return takewhile(lambda earlier: not earlier.is_a("stop"), word.earlier(_LONGEST_CLAUSE))
