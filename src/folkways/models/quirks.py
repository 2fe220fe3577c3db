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

    def known(self) -> frozenset[str]:
        return frozenset(json.loads(self._db.setting(self._setting) or "[]"))

    def learn(self, shown: Set[str], *, disproved: Set[str] = frozenset()) -> None:
        known = self.known()
        if self._db.read_only or (shown <= known and known.isdisjoint(disproved)):
            return
        with self._db.transaction():
            self._db.set(self._setting, json.dumps(sorted((self.known() - disproved) | shown)))
