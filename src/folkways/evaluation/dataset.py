"""From a benchmark and a plan to the very items that will be asked."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from folkways.cultures import Cultures
from folkways.errors import InputError
from folkways.evaluation.benchmarks.base import Benchmark, Reading
from folkways.evaluation.items import Item, in_sample_order, split_of
from folkways.evaluation.plans import Plan


@dataclass(frozen=True)
class Dataset:
    items: list[Item]
    hashes: dict[str, str]
    """The SHA-256 of each file that was read."""
    warnings: list[str]


def load_dataset(benchmark: Benchmark, plan: Plan, cultures: Cultures) -> Dataset:
    reading = Reading(cultures, only=benchmark.cultures, seed=plan.seed)
    files = benchmark.locate(plan.data)
    wanted = (item for item in benchmark.read(files, reading) if reading.wants(item.culture))
    items = list(_uniquely_named(wanted, reading))
    if not items:
        among = f" about {' or '.join(benchmark.cultures)}" if benchmark.cultures else ""
        where = plan.data or "the benchmark"
        raise InputError(" ".join([f"Found no questions{among} in {where}.", *reading.remarks]))
    present = {one for name in {item.culture for item in items} for one in reading.place(name)[1]}
    for culture in reading.wanted:
        if culture not in present:
            reading.remarks.add("Cultures asked for that have no questions here", culture.name)
    if plan.split:
        items = [item for item in items if split_of(item.question_id) == plan.split]
        if not items:
            raise InputError(f"No question falls in the {plan.split} split. Remove --split.")
    items = in_sample_order(items, plan.seed)[: plan.limit]
    if plan.shuffle:
        items = [item.shuffled(plan.seed) for item in items]
    hashes = {name: sha256(path) for name, path in files.items()}
    return Dataset(items, hashes, [*filter(None, [benchmark.caveat]), *reading.remarks])


def _uniquely_named(items: Iterable[Item], reading: Reading) -> Iterator[Item]:
    seen: Counter[str] = Counter()
    for item in items:
        name = item.id
        while seen[name]:
            seen[item.id] += 1
            name = f"{item.id}#{seen[item.id]}"
        seen[name] = 1
        if name != item.id:
            reading.remarks.add(
                "Rows that repeat an ID, taken as variants of one question", item.id
            )
        yield item if name == item.id else replace(item, id=name)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
