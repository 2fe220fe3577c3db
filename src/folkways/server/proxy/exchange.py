"""One request in any of the APIs: the evidence that it gets, and what is kept for the next."""

import json
import logging
from dataclasses import replace

from starlette.datastructures import Headers

from folkways.cultures import Culture
from folkways.errors import FolkwaysError, InputError
from folkways.grounding.conversation import last_text, text_of
from folkways.grounding.grounder import CONTEXT_SHARE
from folkways.grounding.trace import Trace
from folkways.models.limits import estimate_tokens
from folkways.server.proxy.apis import CHAT, RESPONSES, Api, Json, has_set_shape, objects
from folkways.server.proxy.history import Addition, History
from folkways.server.proxy.parsing import FIELD, Choices, encoded, parse, without
from folkways.server.proxy.recap import Recap, conversation_of, past_of, secret_of, shortened
from folkways.server.report import report_of
from folkways.server.service import Service

log = logging.getLogger(__name__)

UNKNOWN_PAST = "This server has not seen the earlier turns, so only this one was read."


class Exchange:
    """Making one refuses bad choices. After `ground`, it is ready for its model."""

    def __init__(self, service: Service, api: Api, content: bytes, headers: Headers) -> None:
        self.api, self._service, self._content = api, service, content
        self._sent = sent = parse(content)
        self._own = api.messages(sent)
        choices = Choices.of(sent, headers)
        self._strategy = service.strategy(choices.strategy)
        self._culture = service.ws.kb.require_culture(choices.culture) if choices.culture else None
        self.caller = service.caller(service.model(sent.get("model")), cache=choices.cache)
        self.cache, self.streams = choices.cache, bool(sent.get("stream"))
        is_composed = self.cache or self._strategy.web_native
        self.upstream = None if is_composed else service.server(self.caller.model)
        """With None, Folkways calls the model itself."""
        if api is not CHAT and not self.upstream:
            raise InputError(
                "A local model, `cache` and search-native are served at /v1/chat/completions "
                f"alone. /v1/{api.path} is passed to the model's server as it is."
            )

        system = sent.get(api.system) if api.system else None
        self._system = [{"role": "system", "content": system}]
        self._past_id = past_of(sent) if api is RESPONSES else None
        self._recap = Recap.of(self._past_id, service.memory)
        setting = text_of(self._system[0]), choices.culture, choices.strategy, self._past_id
        self._cite = choices.cite and not has_set_shape(sent)
        self._history = History(service.memory, api, self._own, setting, cite=self._cite)
        self._additions = self._history.additions()

        self.trace = Trace(strategy=self._strategy.label)
        self.report: Json = {}
        self.is_new = False
        """Whether it has a turn that was not grounded before."""
        self._said: list[Json] = []
        self._reply_id = None

    def ground(self) -> None:
        """Ground the last turn, unless a tool loop goes on with one that has its evidence."""
        last = self._history.turns[-1].at if self._history.turns else None
        if last in self._additions:
            self.report = json.loads(self._additions[last].report)
        elif last is None and self._recap.report:
            self.report = json.loads(self._recap.report)
        elif last is None:
            self._ground_with(self._own)
        else:
            turn = self.api.with_room(self._own[last])
            self._ground_with([*self._own[:last], turn])
            old, new = last_text(turn), last_text(self.trace.messages[-1])
            pieces = None if new == old else new.split(old) if old else [new]
            self._additions[last] = Addition(
                pieces, len(self.trace.evidence), json.dumps(self.report)
            )
            self.is_new = True

    def outgoing(self) -> tuple[Json, bytes]:
        """The request for the model, as a value and as it is sent."""
        messages = self._with(self._additions)
        context = self.caller.model.context
        if context and estimate_tokens("".join(map(text_of, messages))) > context * CONTEXT_SHARE:
            # Old evidence must not crowd the conversation itself out of a small model.
            messages = self._with(dict(list(self._additions.items())[-1:]))
        self.trace = replace(self.trace, messages=messages)
        body = without(self._sent, FIELD) | {"model": self.caller.model.bare_name}
        body = self.api.with_messages(body, messages)
        return body, encoded(body, self._sent, self._content)

    def hear(self, part: Json) -> None:
        """Take note of the reply, or of one event of it."""
        self._said += self.api.said(part)
        (whole, *_) = objects([part.get("response"), part])
        self._reply_id = self._reply_id or whole.get("id")

    def keep(self) -> None:
        """File what the next request of this conversation will need."""
        if self._history.turns:
            self._history.keep(self._additions[self._history.turns[-1].at], self._said)
        is_stored = self.api is RESPONSES and self._sent.get("store") is not False
        if is_stored and self._reply_id:
            reply = {"role": "assistant", "content": "".join(map(text_of, self._said))}
            cultures = [Culture(**culture) for culture in self.report["cultures"]]
            recap = Recap(
                shortened(
                    [*self._recap.messages, *self._own, reply], cultures, self._service.ws.kb
                ),
                self._notes,
                json.dumps(self.report),
                self.caller.model.name,
            )
            ids = filter(None, [self._reply_id, conversation_of(self._sent)])
            self._service.memory.keep(map(secret_of, ids), recap)

    @property
    def _notes(self) -> int:
        """Earlier notes stay in the prompt, so new ones take the numbers after theirs."""
        return self._recap.notes + sum(addition.notes for addition in self._additions.values())

    def _ground_with(self, messages: list[Json]) -> None:
        """A failure to ground is not fatal."""
        ws, first = self._service.ws, self._notes + 1
        messages = [*self._recap.messages, *self._system, *messages]
        try:
            self.trace = ws.pipeline.ground(
                messages,
                strategy=self._strategy,
                culture=self._culture,
                cite=self._cite,
                caller=self.caller,
                first_number=first,
            )
            failure = self._service.impairment(self._strategy)
        except Exception as error:
            failure = str(error) if isinstance(error, FolkwaysError) else repr(error)
            note = f"Grounding failed, so the answer is ungrounded. {failure}"
            log.warning("%s", note)
            self.trace = replace(self.trace, messages=messages, notes=(note,))
        if self._past_id and not self._recap.model:
            self.trace = replace(self.trace, notes=(*self.trace.notes, UNKNOWN_PAST))
        self.report = report_of(self.trace, self.trace.citations, failure)
        for number, citation in enumerate(self.report["citations"], first):
            citation["number"] = number

    def _with(self, additions: dict[int, Addition]) -> list[Json]:
        messages = list(self._own)
        for at, addition in additions.items():
            if addition.pieces:
                messages[at] = self.api.grounded(messages[at], addition.pieces)
        return messages
