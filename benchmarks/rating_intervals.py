"""How often a study's 95% intervals hold the truth, on simulated ratings of small designs.

    python benchmarks/rating_intervals.py [--studies 300] [--ratings yes/no]

A rating is a normal variable, cut into the points of a scale. It has an effect of its rater and
of its prompt, of each of those with the condition, and noise. Only a study's own analysis is
called, so the script measures whichever version of Folkways is installed.
"""

import argparse
import math
from collections import Counter
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import special

from folkways.studies.analysis import analyse
from folkways.studies.ratings import Rating

CONDITIONS = ("vanilla", "search")
RATERS = (1, 2, 3, 5, 10)
PROMPTS = (2, 10, 50)


@dataclass(frozen=True)
class World:
    """The true centre of each condition, and each effect's standard deviation, in points."""

    scale: str
    centres: tuple[float, float]
    rater: float = 0.6
    prompt: float = 0.5
    rater_by_condition: float = 0.4
    prompt_by_condition: float = 0.4
    noise: float = 0.7
    shared_prompts: bool = True

    @property
    def cuts(self) -> np.ndarray:
        return np.array([0.0]) if self.scale == "yes/no" else np.arange(4) + 0.5

    def truth(self) -> tuple[float, float]:
        """Each condition's mean rating, over all raters and prompts."""
        effects = (self.rater, self.prompt, self.rater_by_condition, self.prompt_by_condition)
        spread = math.hypot(*effects, self.noise)
        before, after = (special.ndtr((at - self.cuts) / spread).sum() for at in self.centres)
        return float(before), float(after)

    def study(self, raters: int, prompts: int, rng: np.random.Generator) -> list[Rating]:
        felt = (
            np.array(self.centres)
            + rng.normal(0, self.rater, (raters, 1, 1))
            + rng.normal(0, self.prompt, (1, prompts, 1 if self.shared_prompts else 2))
            + rng.normal(0, self.rater_by_condition, (raters, 1, 2))
            + rng.normal(0, self.prompt_by_condition, (1, prompts, 2))
            + rng.normal(0, self.noise, (raters, prompts, 2))
        )
        return [
            Rating(
                rater=f"R{rater}",
                group="Simulated",
                item=f"{prompt}" if self.shared_prompts else f"{prompt}-{condition}",
                condition=CONDITIONS[condition],
                criterion="familiarity",
                rating=("no", "yes")[point] if self.scale == "yes/no" else int(point),
                scale=self.scale,
                simulated=True,
            )
            for (rater, prompt, condition), point in np.ndenumerate(np.digitize(felt, self.cuts))
        ]


WORLDS = {
    "0 to 4": World("0 to 4", (1.8, 2.3)),
    "0 to 4, raters alike": World("0 to 4", (1.8, 2.3), rater=0, rater_by_condition=0),
    "0 to 4, near the top": World("0 to 4", (3.5, 4.2)),
    "0 to 4, no shared prompt": World("0 to 4", (1.8, 2.3), shared_prompts=False),
    "yes/no": World("yes/no", (0.8, 1.5)),
}


def measure(world: World, raters: int, prompts: int, studies: int) -> dict[str, float]:
    """For the mean and the lift: the coverage, the width, and the share of no width."""
    rng, totals = np.random.default_rng([raters, prompts]), Counter[str]()
    before, after = world.truth()
    for _ in range(studies):
        found = analyse("simulated", world.study(raters, prompts, rng))
        rows = {"mean": (found.means[1], after), "lift": (found.lifts[0], after - before)}
        for name, (row, truth) in rows.items():
            low, high = (math.nan, math.nan) if row.low is None else (row.low, row.high)
            totals[f"{name} held"] += low <= truth <= high
            totals[f"{name} width"] += high - low
            totals[f"{name} of no width"] += high - low < 1e-9
    return {name: total / studies for name, total in totals.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=300, help="simulated for each design")
    parser.add_argument("--ratings", choices=WORLDS, action="append", help="default: every kind")
    options = parser.parse_args()
    for place, design in enumerate(product(options.ratings or WORLDS, RATERS, PROMPTS)):
        figures = measure(WORLDS[design[0]], *design[1:], options.studies)
        if not place:
            print("ratings", "raters", "prompts", *figures, sep="\t")
        print(*design, *(f"{figure:.3f}" for figure in figures.values()), sep="\t", flush=True)


if __name__ == "__main__":
    main()
