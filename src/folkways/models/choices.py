"""Which option a model's reply chose, if it chose one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from folkways.models.mentions import (
    REACH,
    OptionMention,
    after,
    before,
    find_mentions,
    fold,
    pattern,
    plain,
    says,
)
from folkways.models.replies import strip_reasoning

# The patterns for what precedes a mention match backwards from it, which is what (?r) asks for.
LEAD_IN = r"(?:<fillers>|[ :,=\-–—]){0,16}\Z"
OPENING = r"^(?:<cues>|<fillers>|final|correct|json|[ :=\-–—•\n]){0,16}\Z"
CLAUSE_BREAK = r"(?r)[.,;!?\n—]| - |(?<!(?:wrong|incorrect) \w+ ?):|<turns>"


class Stance(IntEnum):
    """What a reply does with the options that it names in one breath, from weak to strong."""

    REJECTS = auto()  # A is wrong.
    PASSES_OVER = auto()  # It is not A.
    MENTIONS = auto()  # People there eat mango.
    OPENS_WITH = auto()  # B, because ...
    STANDS_ALONE = auto()  # B.
    PRAISES = auto()  # B is correct.
    DECLARES = auto()  # The answer is B.


@dataclass(frozen=True)
class Claim:
    stance: Stance
    keys: frozenset[str]
    end: int


def parse_choice(reply: str, options: Mapping[str, str], *, cut_off: bool = False) -> str | None:
    """The label of the one option that a reply chose, or None if it chose none or several.

    `options` maps labels to texts. A reply may name either, in prose, Markdown or JSON. A refusal,
    a denial, cut-off reasoning and a label that contradicts its text all give None. A reply that
    is known to be `cut_off` counts only if it opens with its answer.
    """
    if reply.strip() in options:
        return reply.strip()
    text = fold(strip_reasoning(reply)).strip()
    mentions = find_mentions(text, options)
    if not mentions:
        return None
    if sequel := pattern(r"(?i)\n[ *#]*<new_questions> ?\d*:").search(text, mentions[0].end):
        text = text[: sequel.start()]
        mentions = [mention for mention in mentions if mention.end <= len(text)]
    claims = [
        Claim(_stance(text, group), _keys(group), group[-1].end)
        for group in _groups(text, mentions)
    ]
    keys = _opening(text, mentions[0], claims) if cut_off else _chosen(text, claims)
    return min(keys) if len(keys) == 1 and keys <= options.keys() else None


def _groups(text: str, mentions: Sequence[OptionMention]) -> Iterator[list[OptionMention]]:
    """Mentions made in one breath: "B. durian", "A or B", or a list of the options."""
    group = [mentions[0]]
    for mention in mentions[1:]:
        if _continues(text, group, mention):
            group.append(mention)
        else:
            yield group
            group = [mention]
    yield group


def _continues(text: str, group: Sequence[OptionMention], mention: OptionMention) -> bool:
    last = group[-1]
    gap, rest = plain(text[last.end : mention.start]), after(text, mention.end)
    if len(gap) > REACH:
        return False
    if "\n" in gap:
        # The next line of a list, unless it repeats an option: that is the pick from the list.
        is_new = not any(mention.keys == earlier.keys for earlier in group)
        is_entry = says(r"^[.:]? ?(?:\n|\Z)", rest) or len(group) > 1
        in_kind = mention.is_label == group[0].is_label and gap.count("\n") == 1
        return is_new and is_entry and in_kind and says(r"^[\n .,\-•]*\Z", gap)
    if last.is_label != mention.is_label and says(r"^[.:,=\-–—]?\Z", gap):
        if mention.keys & last.keys:
            return True
        if last.is_label:  # Another option's text: a contradiction, or the next sentence.
            return gap != "." or not says(r"^\w", rest)
    if not gap and says("^<negations>$", text[last.start : last.end].lower()):
        return False  # "Neither yes nor no" names one option and denies two.
    if gap.startswith(",") and says("^is ", rest):
        return False
    return says(r"^(?:<joiners>|[ ,/&+|]|an? |the )*\Z", gap)


def _keys(group: Sequence[OptionMention]) -> frozenset[str]:
    """The options that a group names. A label settles which of two equal texts is meant."""
    labels = frozenset().union(*(mention.keys for mention in group if mention.is_label))
    return labels.union(*(mention.keys for mention in group if not mention.keys & labels))


def _stance(text: str, group: Sequence[OptionMention]) -> Stance:
    left, right = before(text, group[0].start), after(text, group[-1].end)
    if says("^<blame>", right):
        return Stance.REJECTS
    several = len(_keys(group)) > 1
    if _is_denied(left, right) or (several and right.startswith(":")):  # Answer (A or B): ...
        return Stance.PASSES_OVER
    if _is_declared(left, right):
        return Stance.DECLARES
    if says("^<asides>", right):
        return Stance.PASSES_OVER
    if says("^<praise>", right):
        return Stance.DECLARES if says("<corrections>", left) else Stance.PRAISES
    return Stance.MENTIONS if several else _stance_by_position(text, group, left, right)


def _stance_by_position(text: str, group: Sequence[OptionMention], left: str, right: str) -> Stance:
    first = group[0]
    lone_label = text[first.start : first.end] if first.is_label and len(group) == 1 else ""
    if lone_label == "a" and left and not right:
        return Stance.PASSES_OVER  # An article, and then the reply was cut off.
    is_bracketed = text[: first.start].endswith("(")
    if (
        lone_label.isdecimal()
        and not is_bracketed
        and says(r"^[.)] ?[*_]*\w", text[first.end :][:9])
    ):
        # It numbers a step of the reasoning, unless it is the only one.
        return Stance.PASSES_OVER if left or "\n" in right else Stance.MENTIONS
    if says(rf"(?r)<conclusions>{LEAD_IN}", left) and says(r"^[.! ]*\Z", right):
        return Stance.DECLARES
    starts_sentence = says(rf"(?r)(?:^|[.!?:\n]|<corrections>|<conclusions>){LEAD_IN}", left)
    if starts_sentence and says(r"^(?:[.!\n]|\Z)", right):
        return Stance.DECLARES if says("<corrections>", left) else Stance.STANDS_ALONE
    starts_line = says(r"(?r)(?:^|\n)[ \-•]*(?:option)?\Z", left)
    is_set_off = says(r"^ ?(?:[).:,;!(\-–—*]|because|since)", text[first.end : first.end + REACH])
    if (starts_line and is_set_off) or (first.is_label and right.startswith(":")):
        return Stance.OPENS_WITH
    if (lone_label.isdecimal() or lone_label.islower()) and not says(r"(?r)<option_words>\Z", left):
        return Stance.PASSES_OVER  # "He left at 3", "see [1]".
    return Stance.MENTIONS


def _is_denied(left: str, right: str) -> bool:
    """Whether the mention is negated, supposed or asked about."""
    last_break = pattern(CLAUSE_BREAK).search(left)
    clause = left[last_break.end() :] if last_break else left
    return says("<negations>", clause) or says(r"^[\w ']{0,30}\?", right)


def _is_declared(left: str, right: str) -> bool:
    if left.endswith("answer") and says(r"^(?!<praise>)\w", right):
        return False  # "Answer A says ..." only names the option.
    return says(r"(?r)<cues>(?:<fillers>|[ :=\-–—\n]){0,16}\Z", left)


def _chosen(text: str, claims: Sequence[Claim]) -> frozenset[str]:
    """The options of the strongest claims that the reply does not take back."""
    rejected_at = {
        key: claim.end for claim in claims if claim.stance is Stance.REJECTS for key in claim.keys
    }
    standing = [
        claim
        for claim in claims
        if claim.stance >= Stance.MENTIONS
        and any(rejected_at.get(key, 0) < claim.end for key in claim.keys)
    ]
    if not standing:
        return frozenset()
    stance = max(claim.stance for claim in standing)
    strongest = [claim for claim in standing if claim.stance is stance]
    if stance is Stance.DECLARES:
        strongest = strongest[-1:]
    if _is_unsettled(text.lower(), strongest[-1]):
        return frozenset()
    return frozenset().union(*(claim.keys for claim in strongest))


def _opening(text: str, first: OptionMention, claims: Sequence[Claim]) -> frozenset[str]:
    """The options of the first claim, if it opens the reply and nothing later overturns it."""
    lead = before(text, first.start)
    if claims[0].stance < Stance.OPENS_WITH or not says(OPENING, lead):
        return frozenset()
    if text[first.start :] == "a" or _starts_reasoning(text, first, claims[0]):
        return frozenset()
    # The last words may be half of anything: "leaving 2" of "leaving 20 euros".
    whole = [claims[0], *(claim for claim in claims[1:] if says(r"\w", text[claim.end :]))]
    return claims[0].keys if _chosen(text, whole) == claims[0].keys else frozenset()


def _starts_reasoning(text: str, first: OptionMention, claim: Claim) -> bool:
    """As "1: Understand the story" does, or "Option A: tea" in a walk through the options."""
    if claim.stance >= Stance.PRAISES:
        return False
    is_bare_number = text[first.start : first.end].isdecimal() and claim.end == first.end
    is_heading = after(text, first.end).startswith(":") and (
        is_bare_number or before(text, first.start).endswith("option")
    )
    return is_heading or says("<deliberations>", text[first.end :].lower())


def _is_unsettled(text: str, claim: Claim) -> bool:
    """Whether the reply refuses, breaks off or thinks again, for a claim of this strength."""
    rest = plain(text[claim.end :])
    if says(r"^[ .,!\n]*(?:but )?(?:no, )?(?:wait\b|<corrections>[ ,]*<doubts>)", rest):
        return True
    if claim.stance >= Stance.PRAISES:
        return False
    if says(r"\w", rest) and says("<deliberations>", text[: claim.end]):
        return True
    return claim.stance is Stance.MENTIONS and (
        says("<doubts>", text) or says(r"(?r)<danglers>\Z", rest[-REACH:])
    )
