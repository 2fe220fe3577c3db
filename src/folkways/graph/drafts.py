"""From a model's reply to the edges that it proposes, and the parts of it that are unusable."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Any, NamedTuple

from folkways.cultures.languages import in_script
from folkways.graph.actions import action_key
from folkways.graph.model import NEXT_RELATIONS, RELATIONS, Edge
from folkways.models.chat import Reply
from folkways.models.replies import UnreadableReply, read_json, well_formed

LONGEST_ACTION = 300  # characters
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
CONNECTIVE = re.compile(r"^(if|then),? ", re.IGNORECASE)
NOTHING = {"none", "nothing", "null", "n/a", "[]", "tidak ada", "无", "没有", "なし", "لا يوجد"}
"""What a model may write in place of an empty list."""


class Link(NamedTuple):
    """One step of a chain: an action, and how it follows the one before."""

    relation: str
    action: str


@dataclass
class Draft:
    """What one reply proposes, in the model's own words."""

    initial: list[Edge] = field(default_factory=list)
    between: list[Link] = field(default_factory=list)
    tail_relation: str = ""
    forward: list[Link] = field(default_factory=list)
    rejects: list[tuple[str, str]] = field(default_factory=list)
    """Each a reason and the text that it applies to."""

    @property
    def is_empty(self) -> bool:
        return not (self.initial or self.between or self.forward or self.rejects)

    def actions(self) -> list[str]:
        """Every action that it names, the forward steps last."""
        ends = [action for edge in self.initial for action in (edge.head, edge.tail)]
        return ends + [link.action for link in self.between + self.forward]

    def edges(self, expanded: Edge | None) -> list[Edge]:
        """Its edges as they would be if nothing were merged or rejected."""
        if expanded is None:
            return self.initial
        onward = [Edge(expanded.tail, *link) for link in self.forward]
        return self.chain(expanded, self.between) + onward

    def chain(self, expanded: Edge, between: Sequence[Link]) -> list[Edge]:
        """The chain is built here, from the true head to the true tail, so it cannot break."""
        if not between:
            return []
        heads = [expanded.head, *(link.action for link in between)]
        links = [*between, Link(self.tail_relation or expanded.relation, expanded.tail)]
        return [Edge(head, *link) for head, link in zip(heads, links, strict=True)]


class Unusable(Exception):
    """One item of a reply cannot be kept. The message is the reason that it is counted under."""


class DraftReader:
    """Servers may ignore a schema, so nothing in a reply is taken on trust."""

    def __init__(
        self, language: str, example_actions: Iterable[str], *, least: int = 0, most: int | None = 3
    ) -> None:
        """`least` and `most` are the steps that either list of an expansion was asked to hold."""
        self._language, self._least, self._most = language, least, most
        self._example = {action_key(action, language) for action in example_actions}

    def initial(self, reply: Reply) -> Draft:
        """Read a subtopic's first assertions."""
        draft = Draft()
        items = _only_list(read_json(reply.text))
        if reply.is_cut_off and items:  # repairing the JSON cannot finish its last word
            draft.rejects.append(("cut off", _shown(items.pop())))
        for item in items:
            try:
                head, tail = self._action(item, "head"), self._action(item, "tail")
                draft.initial.append(Edge(head, _relation(_get(item, "relation"), RELATIONS), tail))
            except Unusable as reason:
                draft.rejects.append((str(reason), _shown(item)))
        return draft

    def expansion(self, reply: Reply) -> Draft:
        """Read the steps between an assertion's head and tail, and those after its tail."""
        draft, parts = Draft(), read_json(reply.text)
        between, forward = _get(parts, "between"), _get(parts, "next")
        if reply.is_cut_off:
            if not self._survives_cut(parts):
                raise UnreadableReply("the reply was cut off")
            draft.rejects.append(("cut off", _shown(forward.pop())))
        has_list = isinstance(between, list) or isinstance(forward, list)
        if not (has_list or (self._least == 0 and _has_no_steps(parts))):
            raise UnreadableReply('the reply has no list under "between" or "next"')
        draft.between = self._links(between, draft)
        draft.forward = self._links(forward, draft)
        with suppress(Unusable):  # the chain then ends in the relation of what it expands
            draft.tail_relation = _relation(_get(parts, "tail_relation"), NEXT_RELATIONS)
        return draft

    def _survives_cut(self, parts: Any) -> bool:
        """A chain that was cut would have a gap, whereas forward steps stand alone."""
        if self._most is not None:  # it should have been short, so it has run astray
            return False
        forward = _get(parts, "next")
        if not (isinstance(forward, list) and forward):
            return False
        *_, last_written = parts.values()
        return last_written is forward

    def _links(self, items: Any, draft: Draft) -> list[Link]:
        steps = items if isinstance(items, list) else filter(None, [items])
        links = []
        for item in steps if self._least else filterfalse(_is_nothing, steps):
            try:
                action = self._action(item, "action")
                links.append(Link(_relation(_get(item, "relation"), NEXT_RELATIONS), action))
            except Unusable as reason:
                draft.rejects.append((str(reason), _shown(item)))
        return links

    def _action(self, item: Any, name: str) -> str:
        text = _get(item, name)
        if not isinstance(text, str):
            raise Unusable("malformed")
        text = " ".join(CONTROL_CHARACTERS.sub(" ", well_formed(text)).split())
        action = CONNECTIVE.sub("", text).rstrip(" .,;。，")
        if not any(map(str.isalpha, action)) or len(action) > LONGEST_ACTION:
            raise Unusable("malformed")
        if _spelling(action) in map(_spelling, RELATIONS):
            raise Unusable("malformed")
        if not in_script(action, self._language):
            raise Unusable("wrong script")
        if action_key(action, self._language) in self._example:
            raise Unusable("copied from the example")
        return action


def read_verdicts(reply: Reply) -> list[bool]:
    """Anything but a plain yes or no makes the whole list doubtful."""
    words = {"true": True, "yes": True, "false": False, "no": False}
    try:
        return [words[str(verdict).lower()] for verdict in _only_list(read_json(reply.text))]
    except KeyError as verdict:
        raise UnreadableReply(f"{verdict} is neither true nor false") from None


def _has_no_steps(parts: Any) -> bool:
    """Whether a reply is empty, or says that there is none wherever it names a list of steps."""
    names = parts if isinstance(parts, Mapping) else ()
    lists = [parts[name] for name in names if name.lower() in ("between", "next")]
    return all(map(_is_nothing, lists)) if lists else not parts


def _is_nothing(item: Any) -> bool:
    text = _get(item, "action") or item
    return not text or (isinstance(text, str) and text.strip(" .。").lower() in NOTHING)


def _only_list(value: Any) -> list[Any]:
    """The list that a reply is, or holds under a key of the model's choosing."""
    lists = [value] if isinstance(value, list) else [v for v in value.values() if type(v) is list]
    if len(lists) != 1:
        raise UnreadableReply("the reply's JSON is not the list that was asked for")
    return lists[0]


def _get(item: Any, name: str) -> Any:
    if not isinstance(item, Mapping):
        return None
    return next((value for key, value in item.items() if key.lower() == name), None)


def _relation(text: Any, allowed: Sequence[str]) -> str:
    for relation in allowed:
        if _spelling(str(text)) == _spelling(relation):
            return relation
    raise Unusable("malformed")


def _spelling(relation: str) -> str:
    return re.sub(r"[\s_-]", "", relation).lower()


def _shown(item: Any) -> str:
    return well_formed(json.dumps(item, ensure_ascii=False))
