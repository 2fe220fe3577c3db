"""Chat Completions on the wire: a request as each server will take it, and the reply read back."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from folkways.errors import CallError, TransientError
from folkways.models.chat import DECLINED, Reply, Request
from folkways.models.failures import Refusal, classify_embedded
from folkways.models.replies import AnswerStream, strip_reasoning, well_formed

Json = Mapping[str, Any]

CAPS = ("max_tokens", "max_completion_tokens")
REASONING = ("reasoning_content", "reasoning")

# What a refusal says when it means each optional part of a request.
MENTIONS = {
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_completion_tokens",
    "temperature": "temperature",
    "logprobs": "logprob",
    "stream_options": "stream_options|include_usage",
    "bounds": "minItems|maxItems",
    "json_schema": "response_format|json|schema|grammar|structured",
    "json_object": "response_format|json",
}


@dataclass(frozen=True)
class Dialect:
    """The optional parts of a request that a server is known to refuse."""

    refused: frozenset[str] = frozenset()
    caps: tuple[str, ...] = CAPS
    """The names for the output cap, the likelier first."""

    def body(self, model: str, request: Request, *, stream: bool = False) -> dict[str, Any]:
        body: dict[str, Any] = {"model": model, "messages": [dict(m) for m in request.messages]}
        if request.cap and (cap := self._first(self.caps)):
            body[cap] = request.cap
        if request.temperature is not None and "temperature" not in self.refused:
            body["temperature"] = request.temperature
        if request.options and "logprobs" not in self.refused:
            body |= {"logprobs": True, "top_logprobs": 20}
        if request.schema:
            self._ask_for_json(body, request.schema)
        if request.web:
            body["tools"] = [{"type": "openrouter:web_search"}]
        if stream:
            body["stream"] = True
            if "stream_options" not in self.refused:
                body["stream_options"] = {"include_usage": True}
        return body

    def without(self, refusal: Refusal, body: Json, *, guess: bool = True) -> "Dialect | None":
        """The dialect to try after `body` was refused; None if nothing is left to give up."""
        named = (
            part
            for clue in (refusal.parameter, refusal.reason)
            for part in optional_parts(body)
            if re.search(MENTIONS[part], clue, re.IGNORECASE)
        )
        # Where a server does not say what it dislikes, the response format is the best guess.
        culprit = next(named, body.get("response_format", {}).get("type") if guess else None)
        return Dialect(self.refused | {culprit}, self.caps) if culprit else None

    def _first(self, parts: Iterable[str]) -> str | None:
        return next((part for part in parts if part not in self.refused), None)

    def _ask_for_json(self, body: dict[str, Any], schema: Json) -> None:
        form = self._first(["json_schema", "json_object"])
        if form == "json_schema":
            schema = _unbounded(schema) if "bounds" in self.refused else schema
            described = {"name": "reply", "schema": schema, "strict": True}
            body["response_format"] = {"type": form, form: described}
            return
        if form:
            body["response_format"] = {"type": form}
        body["messages"][-1]["content"] += (
            f"\n\nReply with nothing but JSON that fits this schema:\n{json.dumps(schema)}"
        )


def optional_parts(body: Json) -> list[str]:
    """Those of `MENTIONS` that a request holds."""
    form = body.get("response_format", {})
    held = {*body, form.get("type"), "bounds" if _unbounded(form) != form else None}
    return [part for part in MENTIONS if part in held]


def _unbounded(schema: Any) -> Any:
    """Anthropic takes no bound on a list's length but "one or more". Prompts state them too."""
    if isinstance(schema, list):
        return list(map(_unbounded, schema))
    if not isinstance(schema, Mapping):
        return schema
    return {
        name: min(value, 1) if name == "minItems" and type(value) is int else _unbounded(value)
        for name, value in schema.items()
        if name != "maxItems" or type(value) is not int
    }


def content_of(completion: Json) -> str:
    """The text of a completion that `read_completion` has taken, with any reasoning in it."""
    return _text((completion["choices"][0].get("message") or {}).get("content"))


def read_completion(completion: Any, request: Request, *, model: str) -> Reply:
    """The reply in a response's body. A 200 may hold an error, or no completion at all."""
    try:
        choice = _choice(completion, model)
        if choice is None:
            raise TransientError(f"{model} sent a reply with no choices in it.")
        message = choice.get("message") or {}
        finish = str(choice.get("finish_reason") or "stop").partition(":")[0]
        text = strip_reasoning(_text(message.get("content")))
        if refusal := message.get("refusal"):
            text, finish = refusal, DECLINED
        elif request.schema and not text and finish == "stop":
            text = _misfiled_json(message)
        usage = completion.get("usage") or {}
        return Reply(
            well_formed(text),
            finish,
            _likelihoods(choice, request.options),
            _search(message, usage) if request.web else None,
            **_billed(usage),
        )
    except (AttributeError, KeyError, TypeError) as error:
        raise CallError(
            f"{model} sent something that is not a chat completion: {str(completion)[:120]!r}. "
            "Check the base URL."
        ) from error


def join_stream(chunks: Iterable[Any], answer: AnswerStream, *, model: str) -> Json:
    """Pass a stream's text on as it comes, and give the completion that it adds up to."""
    pieces: dict[str, list[str]] = {name: [] for name in ("content", "refusal", *REASONING)}
    annotations: list[Json] = []
    finish = usage = None
    for chunk in filter(lambda chunk: isinstance(chunk, Mapping), chunks):
        usage = chunk.get("usage") or usage
        if choice := _choice(chunk, model):
            delta = choice.get("delta") or {}
            annotations += delta.get("annotations") or []
            finish = choice.get("finish_reason") or finish
            for name, own in pieces.items():
                own.append(_text(delta.get(name)))
            answer(well_formed(pieces["content"][-1]))
    if finish is None and usage is None:  # the SDK takes a dropped stream for a finished one
        raise TransientError(f"The reply from {model} broke off before its end.")
    answer.finish()
    message = {name: "".join(own) for name, own in pieces.items()} | {"annotations": annotations}
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def _choice(completion: Json, model: str) -> Json | None:
    choice: Json | None = next(iter(completion.get("choices") or []), None)
    error = completion.get("error") or (choice and choice.get("error"))
    if error or (choice and choice.get("finish_reason") == "error"):
        raise classify_embedded(error or {"message": "generation failed"}, model=model)
    return choice


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content if isinstance(content, str) else ""


def _misfiled_json(message: Json) -> str:
    """Under a schema, LM Studio files a thinking model's whole reply as its reasoning."""
    for text in (_text(message.get(name)) for name in REASONING):
        with suppress(ValueError, RecursionError):
            if isinstance(json.loads(text), dict | list):
                return text.strip()
    return ""


def _billed(usage: Json) -> dict[str, Any]:
    """The fields of a `Reply` that say what it cost."""
    read, written = _number(usage, "prompt_tokens"), _number(usage, "completion_tokens")
    if read is not None and (total := _number(usage, "total_tokens")):
        written = max(written or 0, total - read)  # Gemini counts thinking only in the total
    cost = _number(usage, "cost")
    upstream = _number(usage.get("cost_details") or {}, "upstream_inference_cost")
    # With the user's own provider key, OpenRouter's `cost` is only its fee.
    if usage.get("is_byok") or (upstream and not cost):
        cost = None if upstream is None else upstream + (cost or 0)
    details = usage.get("prompt_tokens_details") or {}
    reused, stored = (_number(details, n) or 0 for n in ("cached_tokens", "cache_write_tokens"))
    cached = {"cache_read_tokens": reused, "cache_write_tokens": stored}
    surcharges = cached if 0 < reused + stored <= (read or 0) else {}
    return {"input_tokens": read, "output_tokens": written, "cost": cost, "surcharges": surcharges}


def _number(usage: Json, name: str) -> Any:
    value = usage.get(name)
    return value if isinstance(value, int | float) and 0 <= value < math.inf else None


def _likelihoods(choice: Json, options: Sequence[str]) -> dict[str, float]:
    """Each option's log-probability where the reply first names one, else at its first token."""
    positions = (choice.get("logprobs") or {}).get("content") or []
    if not positions or not options:
        return {}
    position = next((p for p in positions if _option(p["token"], options)), positions[0])
    chances: dict[str, float] = {}
    for candidate in position.get("top_logprobs") or [position]:
        if option := _option(candidate["token"], options):
            chances[option] = chances.get(option, 0) + math.exp(max(candidate["logprob"], -700))
    return {option: math.log(chance) for option, chance in chances.items()}


def _option(token: str, options: Sequence[str]) -> str | None:
    """The option that a token spells, or the only one that it begins."""
    word = token.strip().strip('("*.)')
    spelt = [option for option in options if option.strip().strip("()") == word]
    begun = [o for o in options if len(word) > 1 and o.strip().lower().startswith(word.lower())]
    matches = spelt or begun
    return matches[0] if len(matches) == 1 else None


def _search(message: Json, usage: Json) -> Json:
    """OpenRouter's account of its web search. The model may have chosen not to search."""
    cited = [a["url_citation"] for a in message.get("annotations") or [] if "url_citation" in a]
    tools = usage.get("server_tool_use") or usage.get("server_tool_use_details") or {}
    # Offsets count from the start of the content, and the reply's text may start later.
    content = _text(message.get("content"))
    skipped = content.rfind(strip_reasoning(content))

    def offset(index: int | None) -> int | None:
        return None if index is None else max(index - skipped, 0)

    citations = [
        {
            "url": citation["url"],
            "title": citation.get("title"),
            "text": citation.get("content"),
            "start": offset(citation.get("start_index")),
            "end": offset(citation.get("end_index")),
        }
        for citation in cited
    ]
    searched = bool(tools.get("web_search_requests") or citations)
    return {"searched": searched, "queries": [], "citations": citations}
