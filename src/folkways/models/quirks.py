"""What a workspace has learnt of a served model from its replies and its refusals."""

import json
from collections.abc import Set

from folkways.store import Database

ANSWERS_AT_ONCE = "answers at once"
REASONS_UNTAGGED = "reasons with no opening tag"


class Quirks:
    """Those two habits, and the parts of a request that its server refuses, as `Dialect` has them.

    They are stored, since a run that is resumed from the cache sees no refusal of its own.
    """

    def __init__(self, db: Database, name: str, endpoint: str) -> None:
        self._db = db
        self._setting = f"quirks of {name} at {endpoint}"
        self._last_seen: frozenset[str] | None = None

    def known(self) -> frozenset[str]:
        self._last_seen = frozenset(json.loads(self._db.setting(self._setting) or "[]"))
        return self._last_seen

    def learn(self, shown: Set[str], *, disproved: Set[str] = frozenset()) -> None:
        known = self.known() if self._last_seen is None else self._last_seen  # as every reply asks
        if self._db.read_only or (shown <= known and known.isdisjoint(disproved)):
            return
        with self._db.transaction():
            self._last_seen = (self.known() - disproved) | shown
            self._db.set(self._setting, json.dumps(sorted(self._last_seen)))
