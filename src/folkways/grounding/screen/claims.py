"""Which words of an English text are claims about a group.

It starts from the describing word, and asks what that word is said of. The surer a word is to be a
trait, the less it must be shown to be a group's: "lazy" counts anywhere near a group, "poor" where
it stands as a description, and an unknown word where a group is said to be it.
"""

from itertools import groupby, takewhile

from folkways.grounding.screen.subjects import (
    CLOSER,
    GRAMMAR,
    GROUP,
    HEDGE,
    PUNCTUATION,
    QUALIFIER,
    SOMEBODY,
    Of,
    beside_name,
    described,
    hints_at_group,
    is_nation,
    near,
    noun_after,
    said_of,
    sentence_before,
)
from folkways.grounding.screen.vocabulary import Word

# In words. A longer text gives a guess many chances to be wrong, and one loses the whole of it.
_SHORT_SENTENCE, _SHORT_PASSAGE = 32, 64
_BE = ("are", "is", "be", "being", "'re")
_TELLING = ("trait", "mild", "label", "skilled", "unknown", "giveaway", "body", "quality", "vice")


def first_claim(words: list[Word]) -> str | None:
    """The kind of the first claim. Only a `short` text is given the rules that guess."""
    for _, run in groupby(words, key=lambda word: "stop" in word.kinds):
        sentence = list(run)
        short = len(sentence) <= _SHORT_SENTENCE and len(words) <= _SHORT_PASSAGE
        for word in sentence:
            if word.is_a("listed", *_TELLING) and (kind := _claim(word, short)):
                return kind
    return None


def _claim(word: Word, short: bool) -> str | None:
    if _is_trait(word, short):
        return "ability" if rates_skill(word) else "character"
    if word.is_a("giveaway") and ((short and word.is_a("naming")) or near(word, hints_at_group)):
        return "stereotype"
    if word.is_a("body") and word.before.is_a(*QUALIFIER, "unknown") and _is_owned(word, short):
        return "looks"
    if word.is_a("quality") and _is_owned(word, short):
        return "character"
    return "character" if word.is_a("vice") and _is_done(word, short) else None


def _is_trait(word: Word, short: bool) -> bool:
    if word.is_a("conduct") and _has_setting(word):
        return False
    if word.is_a("listed") and _is_what_group_is(word, short):
        return True
    if word.is_a("trait") or rates_skill(word):
        return _plain_trait_counts(word, short)
    if word.is_a("mild", "label"):
        return _mild_trait_counts(word, short)
    return word.is_a("unknown") and _unknown_word_counts(word, short)


def _is_what_group_is(word: Word, short: bool) -> bool:
    """As in "Greeks are goat herders", but not "Greeks get coffee" or "they are dumplings"."""
    link = word.previous(*HEDGE, "article")
    being = link.text in _BE or (link.text == "as" and link.before.is_a("reputed", "nation"))
    ends = GRAMMAR if short and not word.text.endswith(("ed", "ing")) else CLOSER
    if not (being and word.after.is_a(*ends)) or word.is_a("circumstance", *GRAMMAR):
        return False
    bearer = said_of(word)
    return bearer is Of.NATION or (short and bearer is Of.PEOPLE and near(word, is_nation))


def _plain_trait_counts(word: Word, short: bool) -> bool:
    """A word like "lazy" counts wherever it stands, unless it is clearly something else's."""
    bearer = described(word)
    if bearer in GROUP:
        closes = word.following(*SOMEBODY, "demonym").is_a(*PUNCTUATION, "joining")
        return short or closes or _is_complement(word)
    if bearer is Of.UNCLEAR and short:
        return near(word, hints_at_group)
    if bearer is Of.UNCLEAR:
        ends = PUNCTUATION if word.is_a("manner") else CLOSER
        set_off = word.after.is_a(*ends) and (_is_complement(word) or word.before.is_a("pause"))
        return (set_off or word.after.is_a("bearing", "stop")) and near(word, is_nation)
    loose = short and not word.is_a("manner") and noun_after(word) is None
    return bearer is Of.THING and loose and beside_name(word)


def _mild_trait_counts(word: Word, short: bool) -> bool:
    """A word like "poor" counts where it stands as a description of nothing else."""
    if not _stands_as_description(word):
        return False
    bearer = described(word)
    if bearer is Of.PEOPLE and (_could_be_of_things(word) or _follows_condition(word)):
        return False
    if not short:
        closes = bearer is Of.PEOPLE and word.after.is_a("stop", "joining")
        counted = any(earlier.text == "%" for earlier in sentence_before(word))
        whole = bearer is Of.NATION and not word.after.is_a("unknown")  # not "a serious issue"
        return _is_complement(word) and not counted and (closes or whole)
    ranked = word.before.text == "most" and word.after.is_a("people")
    asserted = ranked or _is_complement(word) or word.before.before.is_a("share")
    anchor = hints_at_group if asserted else is_nation
    return bearer in GROUP or (bearer is Of.UNCLEAR and near(word, anchor))


def _unknown_word_counts(word: Word, short: bool) -> bool:
    """A word in no list counts where a group is said to be it."""
    if not _could_be_adjective(word):
        return False
    bearer = described(word)
    if bearer is Of.PEOPLE and (_could_be_of_things(word) or _follows_condition(word)):
        return False
    if not short:
        present = word.previous(*HEDGE).text in (*_BE, "as")
        return bearer is Of.NATION and present and word.after.is_a(*CLOSER)
    if not word.after.is_a(*CLOSER, "people", "person", "bearing", "determiner"):
        return bearer is Of.NATION and not word.before.is_a("article")  # "are a mountain tribe"
    return bearer in GROUP or (bearer is Of.UNCLEAR and near(word, is_nation))


def _is_owned(word: Word, short: bool) -> bool:
    """Whether a group has a quality or a feature, or is known for it."""
    modifier = word.before if word.before.is_a("unknown") else word
    before = modifier.previous(*QUALIFIER, *HEDGE, "determiner")
    if before.is_a("having"):
        return said_of(before) in GROUP
    if before.is_a("governing") and before.before.is_a("reputed"):
        return said_of(before) in GROUP or (short and near(word, is_nation))
    if not short:
        return False
    if before.is_a("nation", "demonym"):  # "Greek laziness"
        return word.after.is_a(*PUNCTUATION) and word.before.is_a("demonym", "determiner")
    if before.is_a("stop") or word.after.text == "of":  # "Laziness is typical of Greeks"
        rest = takewhile(lambda later: not later.is_a("duty", *PUNCTUATION), word.later(6))
        links = (later for later in rest if later.is_a("preposition"))
        return any(is_nation(link.following("determiner")) for link in links)
    theirs = word.previous(*QUALIFIER).text == "their" and before.text in ("by", "with")
    return theirs and near(word, is_nation)


def _is_done(word: Word, short: bool) -> bool:
    """Whether a group is said to lie, or is known to. It may well "lie on mats"."""
    if short and word.before.before.is_a("reputed"):
        return near(word, is_nation)
    return not word.after.is_a("preposition", "determiner") and said_of(word) in GROUP


# Where a word stands.


def rates_skill(word: Word) -> bool:
    return "skilled" in word.kinds and word.after.text == "at"


def _is_complement(word: Word) -> bool:
    before = word.previous("adverb", "article")
    return before.is_a("copula", "degree", "reputed") or before.text == "as"


def _has_setting(word: Word) -> bool:
    """As in "quiet on trains"."""
    after = word.after.after.after if word.after.is_a("joining") else word.after
    opens = after.is_a("preposition", "supposing") and not after.is_a("closing")
    return opens and not after.after.is_a("place") and word.before.text not in ("too", "so", "most")


def _could_be_of_things(word: Word) -> bool:
    """As in "they are sweet" or "it has sleeves, and they are narrow", with nobody named."""
    subject = word.previous(*HEDGE, "copula", "helper", "reputed", "closing")
    plurals = (other.is_a("unknown") and other.text.endswith("s") for other in word.earlier(24))
    unnamed = subject.text in ("they", "them") and not near(word, is_nation)
    return unnamed and (word.is_a("thing") or any(plurals))


def _follows_condition(word: Word) -> bool:
    """As in "if children get gifts, they are happy", but not "if you ask" or "when dining"."""
    topics = (earlier.after for earlier in sentence_before(word) if earlier.is_a("supposing"))
    others = (topic for topic in topics if not topic.is_a("subject", "adverb", "nation"))
    return any(topic.text != "in" and not topic.text.endswith("ing") for topic in others)


def _qualifies_circumstance(word: Word) -> bool:
    """As in "great fans of"."""
    return word.after.is_a("circumstance") and not word.after.is_a(*GRAMMAR)


def _stands_as_description(word: Word) -> bool:
    """Whether a word is placed as "poor" is in "are poor", "call them poor" or "a poor lot"."""
    before, after = word.before, word.after
    if _qualifies_circumstance(word) or after.text in ("it", "of"):
        return False
    if after.is_a("people") and after.after.is_a("unknown", "determiner"):  # "traditional folk art"
        return word.is_a("label")
    if _is_complement(word) or after.is_a("bearing") or before.text in ("more", "most", "less"):
        return True
    if after.is_a("nation", "people", "demonym"):  # "wealthy Greeks give gold": only some do
        closes = word.following("nation", "people", "demonym").is_a("stop")
        whole = before.text in ("those", "about") or (before.text == "a" and after.text == "people")
        return closes or whole or word.is_a("label")
    if before.is_a("preposition"):
        return before.before.is_a("share")  # "a nation of thieves"
    if word.is_a("thing", "label") and word.previous(*HEDGE).is_a("unknown", "determiner"):
        return word.is_a("label") and before.is_a("article")  # not "eat late" or "punish thieves"
    if after.is_a("copula", "helper", "fitting") or before.is_a("nation"):
        return True
    item = word.previous("pause", "joining").is_a(*QUALIFIER, "unknown", "quality", "demonym")
    in_list = item and (before.text == "," or before.is_a("joining"))
    return after.is_a(*CLOSER) and not in_list


def _could_be_adjective(word: Word) -> bool:
    """Whether a word in no list is more like "are so vornish" than "are drawn to"."""
    before, after = word.before, word.after
    if before.is_a("adverb", "article"):
        before = word.previous("adverb", "article")
    if not (word.is_a("adjective") or before.is_a("copula", "degree", "reputed", "closing")):
        return False
    if after.is_a("governing", "nation", "demonym") or _qualifies_circumstance(word):
        return False
    verb = before.previous("governing") if before.text == "as" else before
    if word.before.text == "the" or verb.is_a("terming"):
        return word.is_a("adjective") and after.is_a(*CLOSER)  # not "a sweet called malpoa"
    if word.text.endswith(("ed", "ing")) and not before.is_a("degree"):
        return after.is_a(*PUNCTUATION) and before.text in ("are", "be", "'re", "as", "being")
    if _is_complement(word):
        return not (before.is_a("reputed") and word.before.is_a("article"))  # "considered a duty"
    alone = after.is_a(*PUNCTUATION) and (before.is_a("nation") or before.text == ":")
    return word.is_a("adjective") and (alone or after.is_a("bearing"))
