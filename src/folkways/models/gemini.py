"""Gemini, whose search with Google only its own API offers (extra `gemini`)."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from folkways.errors import CallError, ModelError, TransientError, needs_extra
from folkways.models.attendant import interruptible
from folkways.models.chat import Message, OnText, Reply, Request
from folkways.models.connection import Server
from folkways.models.failures import Stalled, classify
from folkways.models.server import ServerModel
from folkways.store import Database

SYSTEM_ROLES = ("system", "developer")
BILLED_BY_PROMPT = ("gemini-1", "gemini-2")  # later models bill each query of a search
FINISHES = {"STOP": "stop", "MAX_TOKENS": "length"}


class GeminiModel(ServerModel):
    """Its OpenAI-compatible endpoint cannot search, so a request that may goes to its own API."""

    vendor = "google"
    searches_web = True

    def __init__(self, name: str, server: Server, db: Database) -> None:
        super().__init__(name, server, db)
        self._server = server
        self._own_api = self.endpoint.partition("/v1")[0]

    def _answer(self, request: Request, on_text: OnText | None) -> Reply | CallError:
        if not request.web:
            return super()._answer(request, on_text)
        try:
            return _read(self._generate(request), self.bare_name)
        except CallError as error:
            return error

    @cached_property
    def _client(self) -> Any:
        import httpx2

        key = self._server.key(self.name) or "none"
        with needs_extra("gemini", "Gemini's own web search"):
            from google import genai

        # The SDK takes either httpx or httpx2. Choosing tells us which errors to expect.
        options: Any = {
            "base_url": self._own_api,
            "api_version": "v1beta",  # v1 lacks the preview models and the -latest aliases
            "timeout": round(self._server.timeout * 1000),
            "httpx_client": httpx2.Client(**interruptible()),
        }
        return genai.Client(api_key=key, vertexai=False, http_options=options)

    def _generate(self, request: Request) -> Any:
        client = self._client
        import httpx2
        from google.genai.errors import APIError

        system = [_text(turn) for turn in request.messages if turn["role"] in SYSTEM_ROLES]
        contents = [
            {
                "role": "model" if turn["role"] == "assistant" else "user",
                "parts": [{"text": _text(turn)}],
            }
            for turn in request.messages
            if turn["role"] not in SYSTEM_ROLES
        ]
        # No schema is sent: asking for JSON is refused, or silently turns the search off.
        config: dict[str, Any] = {
            "tools": [{"google_search": {}}],
            "system_instruction": "\n\n".join(system) or None,
            "temperature": request.temperature,
            "max_output_tokens": request.max_tokens,
            "automatic_function_calling": {"disable": True},
        }
        try:
            return client.models.generate_content(
                model=self.bare_name, contents=contents, config=config
            )
        except APIError as error:
            headers = getattr(error.response, "headers", {})
            raise classify(error.code, error.details, headers, model=self.name) from None
        except httpx2.ReadTimeout:
            raise Stalled(self.name, self._server.timeout) from None
        except httpx2.ConnectError:
            raise ModelError(f"Cannot reach {self._own_api}. Check your connection.") from None
        except (httpx2.HTTPError, ValueError) as error:
            raise TransientError(f"{self.name} sent no usable reply ({error!r:.80}).") from None


def _text(turn: Message) -> str:
    content = turn["content"]
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if "text" in part)


def _read(response: Any, model: str) -> Reply:
    if not response.candidates:
        blocked = response.prompt_feedback and response.prompt_feedback.block_reason
        raise CallError(f"Gemini gave no answer ({blocked.value if blocked else 'no reason'}).")
    candidate = response.candidates[0]
    parts = (candidate.content and candidate.content.parts) or []
    texts = ["" if part.thought else part.text or "" for part in parts]
    finish = candidate.finish_reason.value if candidate.finish_reason else "STOP"
    usage = response.usage_metadata
    read = usage and (usage.prompt_token_count or 0) + (usage.tool_use_prompt_token_count or 0)
    written = usage and (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0)
    search = _search(candidate.grounding_metadata, texts)
    queries = 0 if model.startswith(BILLED_BY_PROMPT) else len(search["queries"])
    reused = (usage and usage.cached_content_token_count) or 0
    return Reply(
        "".join(texts),
        finish=FINISHES.get(finish, "content_filter"),
        search=search,
        input_tokens=read,
        output_tokens=written,
        surcharges={
            "web_searches": queries or int(search["searched"]),
            "cache_read_tokens": min(reused, read or 0),
        },
    )


def _search(metadata: Any, texts: list[str]) -> dict[str, Any]:
    if metadata is None:
        return {"searched": False, "queries": [], "citations": [], "suggestions": None}
    queries = list(metadata.web_search_queries or ())
    entry_point = metadata.search_entry_point
    return {
        "searched": bool(queries or metadata.grounding_chunks),
        "queries": queries,
        "citations": list(_citations(metadata, texts)),
        "suggestions": entry_point and entry_point.rendered_content,
    }


def _citations(metadata: Any, texts: list[str]) -> Iterator[dict[str, Any]]:
    """Each page, once for each span of the answer that rests on it."""
    for index, chunk in enumerate(metadata.grounding_chunks or ()):
        if not chunk.web:
            continue
        spans = [
            _span(support.segment, texts)
            for support in metadata.grounding_supports or ()
            if index in (support.grounding_chunk_indices or ())
        ]
        page = {"url": chunk.web.uri, "title": chunk.web.title, "text": None}
        for start, end in spans or [(None, None)]:
            yield page | {"start": start, "end": end}


def _span(segment: Any, texts: list[str]) -> tuple[int | None, int | None]:
    """Gemini counts bytes within one part and leaves out zeros. We count characters in all."""
    if not segment or not 0 <= (part := segment.part_index or 0) < len(texts):
        return None, None
    before, encoded = sum(map(len, texts[:part])), texts[part].encode()
    start, end = (
        before + len(encoded[: offset or 0].decode(errors="ignore"))
        for offset in (segment.start_index, segment.end_index)
    )
    return start, end
