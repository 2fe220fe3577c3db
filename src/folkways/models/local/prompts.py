"""Turns messages and options into a model's tokens."""

import re
from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError

from folkways.errors import CallError
from folkways.models.chat import Message

Tokens = list[int]
Turn = dict[str, str]

OPEN_THOUGHT = re.compile(r"<think>\s*\Z")
ZERO_WIDTH_SPACE = "\u200b"


class Prompter:
    def __init__(self, tokenizer: Any, *, causal: bool) -> None:
        self._tokenizer = tokenizer
        self._causal = causal
        self._chats = bool(tokenizer.chat_template)
        added = tokenizer.added_tokens_decoder.values()
        special = {*tokenizer.all_special_tokens, *(t.content for t in added if t.special)}
        self._special = re.compile("|".join(map(re.escape, special)) or "(?!)")

    def prompt(self, messages: Sequence[Message]) -> Tokens:
        return self._encode(self._render(messages))

    def prompt_and_options(
        self, messages: Sequence[Message], options: Sequence[str]
    ) -> tuple[Tokens, list[Tokens]]:
        """A prompt, and the tokens that each option has where it follows that prompt."""
        text = self._render(messages)
        options = [self._defuse(option) for option in options]
        if not self._causal:
            return self._encode(text), self._tokenizer(options, add_special_tokens=False).input_ids
        gap = "" if self._chats or text[-1:].isspace() else " "
        wholes = self._tokenizer(
            [text + (option if option[:1].isspace() else gap + option) for option in options],
            add_special_tokens=not self._chats,
            return_offsets_mapping=True,
        )
        # A token may straddle the boundary. It then belongs to the options, in all of them.
        inside = [sum(end <= len(text) for _, end in spans) for spans in wholes.offset_mapping]
        cut = min(*inside, _shared_length(wholes.input_ids))
        return wholes.input_ids[0][:cut], [tokens[cut:] for tokens in wholes.input_ids]

    def _encode(self, text: str) -> Tokens:
        # A chat template writes the special tokens itself.
        return list(self._tokenizer.encode(text, add_special_tokens=not self._chats))

    def _render(self, messages: Sequence[Message]) -> str:
        turns = [{"role": _role(m), "content": self._defuse(_text(m))} for m in messages]
        if not any(turn["content"].strip() for turn in turns):
            raise CallError("The prompt is empty. Give the model some text.")
        if not self._chats:
            return _transcript(turns)
        try:
            text = self._fill_template(turns)
            if all(t["content"].strip() in text for t in turns if t["role"] == "system"):
                return text
        except TemplateError:
            pass
        try:  # some templates refuse a system turn, and some drop it without a word
            return self._fill_template(_alternating(turns))
        except TemplateError as error:
            raise CallError(f"The model's chat template refuses these turns: {error}") from error

    def _fill_template(self, turns: list[Turn]) -> str:
        text = self._tokenizer.apply_chat_template(
            turns, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
        return OPEN_THOUGHT.sub("<think>\n\n</think>\n\n", text)

    def _defuse(self, text: str) -> str:
        """Keep text such as `<|im_end|>` in a document from ending the user's turn."""
        text = text.encode(errors="replace").decode()  # the tokenizer rejects lone surrogates
        return self._special.sub(lambda m: m[0][0] + ZERO_WIDTH_SPACE + m[0][1:], text)


def _shared_length(rows: Sequence[Tokens]) -> int:
    """How many tokens all the rows begin with."""
    columns = enumerate(zip(*rows, strict=False))
    return next((i for i, column in columns if len(set(column)) > 1), min(map(len, rows)))


def _role(message: Message) -> str:
    role = str(message.get("role", "user"))
    return "system" if role == "developer" else role


def _text(message: Message) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    if any(part.get("type") != "text" for part in content):
        raise CallError("A local model reads only text. Leave out images, sound and files.")
    return "\n".join(part["text"] for part in content)


def _alternating(turns: list[Turn]) -> list[Turn]:
    """The same text as turns of the user and the assistant alone, one after the other."""
    merged: list[Turn] = []
    for turn in turns:
        role = "assistant" if turn["role"] == "assistant" else "user"
        if merged and merged[-1]["role"] == role:
            merged[-1]["content"] += f"\n\n{turn['content']}"
        else:
            merged.append({"role": role, "content": turn["content"]})
    return merged


def _transcript(turns: list[Turn]) -> str:
    """For a model with no template: a lone prompt as it stands, a conversation with labels."""
    turns = _alternating(turns)
    if len(turns) == 1:
        return turns[0]["content"]
    lines = [f"{turn['role'].title()}: {turn['content']}" for turn in turns]
    return "\n\n".join([*lines, "Assistant:"])
