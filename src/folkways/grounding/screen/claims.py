"""Which words of an English text are claims about a group.

Each rule starts from a describing word, and finds its subject. A word that is nearly always a trait
needs little evidence that its subject is a group: "lazy" counts anywhere near a group, "poor" only
where it stands as a description, and an unknown word only where a group is said to be it.
"""

from itertools import groupby, takewhile

from folkways.grounding.screen.subjects import (
    FUNCTION_WORD,
    GROUP,
    HEDGE,
    PHRASE_END,
    PUNCTUATION,
    QUALIFIER,
    SOMEBODY,
    Subject,
    beside_name,
    hints_at_group,
    is_nation,
    near,
    noun_after,
    sentence_before,
    subject_before,
    subject_of,
)
from folkways.grounding.screen.vocabulary import TaggedWord

# In words. A longer text gives a guess many chances to be wrong, and one loses the whole of it.
_SHORT_SENTENCE, _SHORT_PASSAGE = 32, 64
_BE = ("are", "is", "be", "being", "'re")
_SUSPECT = ("trait", "mild", "label", "skilled", "unknown", "giveaway", "body", "quality", "vice")


def first_claim(words: list[TaggedWord]) -> str | None:
    """The kind of the first claim. Only a `short` text is given the rules that guess."""
    for _, run in groupby(words, key=lambda word: "stop" in word.kinds):
        sentence = list(run)
        short = len(sentence) <= _SHORT_SENTENCE and len(words) <= _SHORT_PASSAGE
        for word in sentence:
            if word.is_a("listed", *_SUSPECT) and (kind := _claim(word, short)):
                return kind
    return None


def describes_person(word: TaggedWord) -> bool:
    """Whether a word of a question says what somebody is like, whoever that is."""
    if word.is_a("manner") and word.after.is_a("unknown"):  # "theatrical performances"
        return False
    if word.is_a("trait") or _rates_skill(word) or (word.is_a("label") and not word.is_a("thing")):
        return True
    if word.is_a("body"):
        return word.before.is_a(*QUALIFIER)
    if word.is_a("vice"):
        return not word.after.is_a("preposition", "determiner") or word.after.text == "of"
    if word.is_a("skilled") and word.after.is_a("person") and word.before.is_a("article"):
        return word.after.after.is_a(*PHRASE_END) and word.before.before.is_a("copula")
    if not (word.is_a("mild") and word.after.is_a(*FUNCTION_WORD) and _is_complement(word)):
        return False
    subject = word.previous(*HEDGE, "copula", "helper", "article")
    return subject.is_a(*SOMEBODY) or subject.text in ("i", "who")


def _claim(word: TaggedWord, short: bool) -> str | None:
    if _is_trait(word, short):
        return "ability" if _rates_skill(word) else "character"
    if word.is_a("giveaway") and ((short and word.is_a("naming")) or near(word, hints_at_group)):
        return "stereotype"
    if word.is_a("body") and word.before.is_a(*QUALIFIER, "unknown") and _is_owned(word, short):
        return "looks"
    if word.is_a("quality") and _is_owned(word, short):
        return "character"
    return "character" if word.is_a("vice") and _is_done(word, short) else None


def _is_trait(word: TaggedWord, short: bool) -> bool:
    if word.is_a("conduct") and _has_setting(word):
        return False
    if _is_instilled(word) or (word.is_a("listed") and _is_what_group_is(word, short)):
        return True
    if word.is_a("trait") or _rates_skill(word):
        return _plain_trait_counts(word, short)
    if word.is_a("mild", "label"):
        return _mild_trait_counts(word, short)
    return word.is_a("unknown") and _unknown_word_counts(word, short)


def _is_instilled(word: TaggedWord) -> bool:
    """As in "Greeks are taught to be proud", but not "guests are expected to be punctual"."""
    link = word.previous(*HEDGE, "article", "joining", "pause", *QUALIFIER)
    if link.text != "be" or link.before.text != "to" or not _names_disposition(word):
        return False
    ends = (*PUNCTUATION, "conjunction", "copula", "rearing", "expecting")
    verb = next((earlier for earlier in link.earlier(9) if earlier.is_a(*ends)), link)
    if verb.is_a("rearing"):
        before = list(sentence_before(link))
        named = any(earlier.is_a("place", "demonym") for earlier in before)
        return any(_is_a_people(other) or (named and other.is_a("young")) for other in before)
    # What is expected may be a rule of conduct, and a bare "they" may be the guests.
    if not verb.is_a("expecting") or word.is_a("conduct") or _is_rule_for_setting(word):
        return False
    subject = verb.previous(*HEDGE, "copula", "helper", "pause")
    if subject.is_a("place") and subject.before.is_a("preposition"):  # "women in Peru"
        subject = subject.before.before
    return _is_a_people(subject) and subject.text != "they"


def _names_disposition(word: TaggedWord) -> bool:
    """As "humble" does, but not "seated", "clean before prayer" or the "good" of "good hosts"."""
    if word.is_a("thing"):
        return word.is_a("mild") and word.after.is_a(*PHRASE_END) and not _has_setting(word)
    described = word.is_a("mild", "adjective") and word.after.is_a(*FUNCTION_WORD, "people")
    return described or word.is_a("trait", "label")


def _is_rule_for_setting(word: TaggedWord) -> bool:
    """As "humble about gifts" is. No setting excuses "submissive"."""
    return _has_setting(word) and (word.is_a("manner") or not word.is_a("trait"))


def _is_a_people(word: TaggedWord) -> bool:
    heading = word.is_a("demonym") and word.after.text in (":", "culture")
    return heading or is_nation(word) or word.is_a("people")


def _is_what_group_is(word: TaggedWord, short: bool) -> bool:
    """As in "Greeks are goat herders", but not "Greeks get coffee" or "they are dumplings"."""
    link = word.previous(*HEDGE, "article")
    being = link.text in _BE or (link.text == "as" and link.before.is_a("reputed", "nation"))
    ends = FUNCTION_WORD if short and not word.text.endswith(("ed", "ing")) else PHRASE_END
    if not (being and word.after.is_a(*ends)) or word.is_a("circumstance", *FUNCTION_WORD):
        return False
    subject = subject_before(word)
    return subject is Subject.NATION or (
        short and subject is Subject.PEOPLE and near(word, is_nation)
    )


def _plain_trait_counts(word: TaggedWord, short: bool) -> bool:
    """A word like "lazy" counts wherever it stands, unless it is clearly something else's."""
    subject = subject_of(word)
    if subject in GROUP:
        closes = word.following(*SOMEBODY, "demonym").is_a(*PUNCTUATION, "joining")
        return short or closes or _is_complement(word)
    if subject is Subject.UNCLEAR and short:
        return near(word, hints_at_group)
    if subject is Subject.UNCLEAR:
        ends = PUNCTUATION if word.is_a("manner") else PHRASE_END
        set_off = word.after.is_a(*ends) and (_is_complement(word) or word.before.is_a("pause"))
        return (set_off or word.after.is_a("bearing", "stop")) and near(word, is_nation)
    loose = short and not word.is_a("manner") and noun_after(word) is None
    return subject is Subject.THING and loose and beside_name(word)


def _mild_trait_counts(word: TaggedWord, short: bool) -> bool:
    """A word like "poor" counts where it stands as a description of nothing else."""
    if not _stands_as_description(word):
        return False
    subject = subject_of(word)
    if _is_passing(word, subject):
        return False
    if not short:
        closes = subject is Subject.PEOPLE and word.after.is_a("stop", "joining")
        counted = any(earlier.text == "%" for earlier in sentence_before(word))
        # "A serious issue" describes the issue.
        whole = subject is Subject.NATION and not word.after.is_a("unknown")
        return _is_complement(word) and not counted and (closes or whole)
    ranked = word.before.text == "most" and word.after.is_a("people")
    asserted = ranked or _is_complement(word) or word.before.before.is_a("share")
    anchor = hints_at_group if asserted else is_nation
    return subject in GROUP or (subject is Subject.UNCLEAR and near(word, anchor))


def _unknown_word_counts(word: TaggedWord, short: bool) -> bool:
    """A word in no list counts where a group is said to be it."""
    if not _could_be_adjective(word):
        return False
    subject = subject_of(word)
    if _is_passing(word, subject):
        return False
    if (
        word.text.endswith("ed")
        and subject is not Subject.NATION
        and not word.before.is_a("degree")
    ):
        return False  # "drivers are not tipped"
    if not short:
        present = word.previous(*HEDGE).text in (*_BE, "as")
        return subject is Subject.NATION and present and word.after.is_a(*PHRASE_END)
    if not word.after.is_a(*PHRASE_END, "people", "person", "bearing", "determiner"):
        # "Are a mountain tribe" names a group, and does not describe it.
        return subject is Subject.NATION and not word.before.is_a("article")
    return subject in GROUP or (subject is Subject.UNCLEAR and near(word, is_nation))


def _is_owned(word: TaggedWord, short: bool) -> bool:
    """Whether a group has a quality or a feature, or is known for it."""
    modifier = word.before if word.before.is_a("unknown") else word
    before = modifier.previous(*QUALIFIER, *HEDGE, "determiner")
    if before.is_a("having"):
        return subject_before(before) in GROUP
    if before.is_a("governing") and before.before.is_a("reputed"):
        return subject_before(before) in GROUP or (short and near(word, is_nation))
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


def _is_done(word: TaggedWord, short: bool) -> bool:
    """Whether a group is said to lie, or is known to. It may well "lie on mats"."""
    if short and word.before.before.is_a("reputed"):
        return near(word, is_nation)
    return not word.after.is_a("preposition", "determiner") and subject_before(word) in GROUP


# Where a word stands.


def _rates_skill(word: TaggedWord) -> bool:
    """As "good" does in "good at"."""
    return "skilled" in word.kinds and word.after.text == "at"


def _is_complement(word: TaggedWord) -> bool:
    before = word.previous("adverb", "article")
    return before.is_a("copula", "degree", "reputed") or before.text == "as"


def _has_setting(word: TaggedWord) -> bool:
    """As in "quiet on trains"."""
    after = word.after.after.after if word.after.is_a("joining") else word.after
    opens = after.is_a("preposition", "supposing") and not after.is_a("closing")
    if after.text in ("from", "since"):  # "polite from an early age"
        return False
    return opens and not after.after.is_a("place") and word.before.text not in ("too", "so", "most")


def _is_passing(word: TaggedWord, subject: Subject) -> bool:
    """Whether a word is of one occasion or of things, and no group is plainly its subject."""
    if subject is Subject.PEOPLE:
        return _could_be_of_things(word) or _follows_condition(word)
    conditions = (earlier for earlier in sentence_before(word) if earlier.is_a("supposing"))
    return subject is Subject.UNCLEAR and any(one.after.is_a("article") for one in conditions)


def _could_be_of_things(word: TaggedWord) -> bool:
    """As in "they are sweet" or "it has sleeves, and they are narrow", with nobody named."""
    pronoun = word.previous(*HEDGE, "copula", "helper", "reputed", "closing")
    plurals = (other.is_a("unknown") and other.text.endswith("s") for other in word.earlier(24))
    unnamed = pronoun.text in ("they", "them") and not near(word, is_nation)
    return unnamed and (word.is_a("thing") or any(plurals))


def _follows_condition(word: TaggedWord) -> bool:
    """As in "if children get gifts, they are happy", but not "if you ask" or "when dining"."""
    topics = (earlier.after for earlier in sentence_before(word) if earlier.is_a("supposing"))
    others = (topic for topic in topics if not topic.is_a("subject", "adverb", "nation"))
    return any(topic.text != "in" and not topic.text.endswith("ing") for topic in others)


def _qualifies_circumstance(word: TaggedWord) -> bool:
    """As in "great fans of"."""
    return word.after.is_a("circumstance") and not word.after.is_a(*FUNCTION_WORD)


def _stands_as_description(word: TaggedWord) -> bool:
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
        # Not "eat late", "buy a sheep" or "punish thieves".
        return not word.is_a("thing") and before.is_a("article")
    if after.is_a("copula", "helper", "fitting") or before.is_a("nation"):
        return True
    item = word.previous("pause", "joining").is_a(*QUALIFIER, "unknown", "quality", "demonym")
    in_list = item and (before.text == "," or before.is_a("joining"))
    return after.is_a(*PHRASE_END) and not in_list


def _is_form_of_address(word: TaggedWord) -> bool:
    """As in "staff address customers as sir"."""
    verbs = (earlier for earlier in sentence_before(word) if earlier.is_a("addressing"))
    return word.before.text == "as" and not word.is_a("adjective") and any(verbs)


def _could_be_adjective(word: TaggedWord) -> bool:
    """Whether a word in no list is more like "are so vornish" than "are drawn to"."""
    before, after = word.before, word.after
    if before.is_a("adverb", "article"):
        before = word.previous("adverb", "article")
    if not (word.is_a("adjective") or before.is_a("copula", "degree", "reputed", "closing")):
        return False
    if after.is_a("governing", "nation", "demonym") or _qualifies_circumstance(word):
        return False
    if before.text == "so" and before.before.text == ",":  # ", so chicken is served"
        return False
    if not word.text.isascii() or _is_form_of_address(word):  # a local term
        return False
    verb = before.previous("governing") if before.text == "as" else before
    if word.before.text == "the" or verb.is_a("terming"):
        return word.is_a("adjective") and after.is_a(*PHRASE_END)  # not "a sweet called malpoa"
    if word.text.endswith(("ed", "ing")) and not before.is_a("degree"):
        return after.is_a(*PUNCTUATION) and before.text in ("are", "be", "'re", "as", "being")
    if _is_complement(word):
        return not (before.is_a("reputed") and word.before.is_a("article"))  # "considered a duty"
    alone = after.is_a(*PUNCTUATION) and (before.is_a("nation") or before.text == ":")
    return word.is_a("adjective") and (alone or after.is_a("bearing"))
