"""Counts and times for Prometheus. Every label comes from a fixed set, and none from a request."""

from collections.abc import Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

from folkways.cultures import Cultures

SECONDS = (0.005, 0.01, 0.02, 0.035, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15)


class Metrics:
    def __init__(self, cultures: Cultures) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._cultures = cultures

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "folkways", registry=registry)

        self._requests = counter("requests", "Requests that got a reply.", "route", "status")
        self._turns = counter("turns", "New user turns, by what grounding did.", "api", "outcome")
        self._by_culture = counter("cultures", "Grounded turns, by culture.", "culture")
        self._errors = counter("upstream_errors", "Failures of the upstream.", "api", "status")
        self._added = Histogram(
            "folkways_added_seconds",
            "The time from a request's arrival until it is ready for its model.",
            ["api"],
            buckets=SECONDS,
            registry=registry,
        )

    def count_request(self, route: str, status: int) -> None:
        self._requests.labels(route, status).inc()

    def count_grounding(self, api: str, report: Mapping[str, Any] | None, seconds: float) -> None:
        """`report` is None for a request that brought no new turn."""
        self._added.labels(api).observe(seconds)
        if report is None:
            return
        outcome = "failed" if report["error"] else "grounded" if report["grounded"] else "unchanged"
        self._turns.labels(api, outcome).inc()
        for culture in report["cultures"] if report["grounded"] else ():
            code = culture["code"]
            self._by_culture.labels(code if self._cultures.get(code) else "other").inc()

    def count_upstream_error(self, api: str, status: str) -> None:
        self._errors.labels(api, status).inc()
