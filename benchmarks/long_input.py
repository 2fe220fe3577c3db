"""Processor time for an input, against that for one eight times as long.

Linear work gives a ratio near 8, and quadratic work one near 64. The tests count lines of Python
for the same jobs, which cannot show a slow regular expression or a string that is copied again.
"""

import argparse
import logging
import sys
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from properties.long_inputs import JOBS

LONGER = 8


def seconds(job: Callable[[int], None], size: int) -> float:
    """The best of three. Each has a size of its own, so that no answer comes from a cache."""
    times = []
    for extra in range(3):
        start = time.process_time()
        job(size + extra)
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=1000, help="items in the shorter input")
    size = parser.parse_args().size
    logging.disable()

    print(f"| Job | Short | {LONGER} times as long | Ratio |\n|---|--:|--:|--:|")
    for job in JOBS:
        short, long = seconds(job, size), seconds(job, LONGER * size)
        name = job.__name__.replace("_", " ").capitalize()
        print(f"| {name} | {1000 * short:.1f} ms | {1000 * long:.1f} ms | {long / short:.1f} |")


if __name__ == "__main__":
    main()
