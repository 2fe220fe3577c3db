"""Reading a pickle of plain data: dicts, lists, tuples, sets, text and numbers."""

import io
import pickle
import pickletools
from collections.abc import Callable
from typing import Any

from folkways.errors import InputError
from folkways.files.archives import Member

_MAX_TUPLES = 500  # inside one another
_MAPS = {"collections.OrderedDict", "collections.defaultdict", "builtins.dict"}
_LISTS = {"builtins.list", "builtins.set", "builtins.frozenset"}


def plain_pickle(member: Member) -> Any:
    """The data in a pickle. Its parts may be shared, or even hold themselves."""
    data = member.head(-1)
    try:
        _refuse_bomb(data)
        return _PlainUnpickler(io.BytesIO(data), encoding="latin-1").load()
    except _NotPlain as error:
        raise InputError(
            f"{member.name} is a pickle that asks for {error}, and only plain data is allowed. "
            "Nothing in it was run. If you trust it, export it as JSON."
        ) from error
    except Exception as error:  # pickle raises nearly anything on damaged data
        raise InputError(
            f"{member.name} is damaged, cut short or no pickle of plain data. Get a new copy."
        ) from error


class _NotPlain(Exception):
    """Its message is what the pickle asked for."""


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Callable[..., Any]:
        """A stand-in for a container's class. Nothing is ever imported."""
        wanted = f"{module.replace('__builtin__', 'builtins')}.{name}"
        if wanted in _MAPS:
            return lambda *_: {}
        if wanted in _LISTS:
            return lambda items=None: items if isinstance(items, list) else []
        raise _NotPlain(repr(wanted[:80]))


def _refuse_bomb(data: bytes) -> None:
    """A few bytes can make the unpickler reserve gigabytes, or hash nested tuples for ever."""
    stack: list[int] = []  # how many tuples each item on the unpickler's stack is made of
    marks: list[int] = []
    memo: dict[int, int] = {}
    for opcode, argument, _ in pickletools.genops(data):
        name, taken = opcode.name, opcode.stack_before
        if name == "MEMOIZE" or name.endswith("PUT"):
            if (slot := len(memo) if argument is None else argument) > len(data):
                raise _NotPlain("more memory than its size explains")
            memo[slot] = stack[-1]
        elif name.endswith("GET"):
            stack.append(memo[argument or 0])
        elif name == "MARK":
            marks.append(len(stack))
        else:
            mark = pickletools.markobject
            start = marks.pop() - taken.index(mark) if mark in taken else len(stack) - len(taken)
            is_tuple = "TUPLE" in name or name == "FROZENSET"
            tuples = 1 + sum(stack[start:]) if is_tuple else sum(stack[start : start + 1])
            if tuples > _MAX_TUPLES:
                raise _NotPlain(f"over {_MAX_TUPLES} tuples inside one another")
            stack[start:] = [tuples] * len(opcode.stack_after)
