"""The workspace's memory of what models and search engines have replied."""

import hashlib
import json
from dataclasses import fields
from typing import Protocol

from folkways.models.chat import Reply, Request
from folkways.store import Database

BLANK = Request(())


class Respondent(Protocol):
    """A model or a search engine."""

    name: str
    endpoint: str


class ReplyCache:
    """One respondent's replies, by a key that covers everything that could change them."""

    def __init__(self, db: Database, respondent: Respondent) -> None:
        self._db = db
        self._respondent = respondent

    def key(self, request: Request) -> str:
        endpoint, name = self._respondent.endpoint, self._respondent.name
        identity = json.dumps([endpoint, name, _settings(request)])
        return hashlib.sha256(identity.encode()).hexdigest()[:32]

    def get(self, key: str) -> Reply | None:
        rows = self._db.query(
            "SELECT text, finish, likelihoods, search, input_tokens, output_tokens, cost"
            " FROM replies WHERE key = ?",
            [key],
        )
        if not rows:
            return None
        text, finish, likelihoods, search, *usage = rows[0]
        return Reply(text, finish, json.loads(likelihoods), json.loads(search), *usage)

    def keep(self, key: str, request: Request, reply: Reply) -> Reply:
        """Store a reply. If another process was first, its reply stands, so that both agree."""
        with self._db.transaction() as connection:
            stored = connection.execute(
                "INSERT OR IGNORE INTO replies (key, model, request, text, finish, likelihoods,"
                " search, input_tokens, output_tokens, cost) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [
                    key,
                    self._respondent.name,
                    json.dumps(_settings(request)),
                    reply.text,
                    reply.finish,
                    json.dumps(dict(reply.likelihoods)),
                    json.dumps(reply.search),
                    reply.input_tokens,
                    reply.output_tokens,
                    reply.cost,
                ],
            ).rowcount
        return reply if stored else self.get(key) or reply


def _settings(request: Request) -> dict[str, object]:
    """The fields that are set. Leaving out the others keeps old keys valid when one is added."""
    values = {field.name: getattr(request, field.name) for field in fields(request)}
    if request.temperature is not None:
        values["temperature"] = float(request.temperature)
    return {name: value for name, value in values.items() if value != getattr(BLANK, name)}
