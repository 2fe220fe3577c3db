"""The statistics, against independent implementations, on simulated ratings."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from folkways.stats import agreement
from folkways.stats.anova import Design, mixed_anova

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")


def simulated(sizes, conditions=3, items=4, seed=0):
    random = np.random.default_rng(seed)
    return [
        {
            "rater": f"simulated-{group}-{rater}",
            "group": f"culture {group}",
            "item": f"prompt {item}",
            "condition": f"strategy {condition}",
            "criterion": "familiarity",
            "rating": int(random.integers(0, 3 + (condition == group))) + rater % 2,
        }
        for group, size in enumerate(sizes)
        for rater in range(size)
        for condition in range(conditions)
        for item in range(items + (rater == 0 and condition == 0))
    ]


@pytest.mark.parametrize(
    ("sizes", "conditions", "missing"),
    [((9,) * 10, 3, 0), ((3, 11, 6), 3, 0), ((2, 7), 2, 0), ((1, 4, 5), 4, 0), ((4, 5), 3, 4)],
)
def test_the_mixed_anova_of_a_file_is_pingouins(cli, write, sizes, conditions, missing):
    pingouin, pandas = pytest.importorskip("pingouin"), pytest.importorskip("pandas")
    rows = simulated(sizes, conditions)
    rows = rows[: len(rows) - missing]
    found = cli("study", "analyse", write("ratings.csv", rows), "--json").json
    means = pandas.DataFrame(rows).groupby(["rater", "group", "condition"], as_index=False)
    expected = pingouin.mixed_anova(
        means["rating"].mean(), dv="rating", within="condition", subject="rater", between="group"
    )
    tests = {row["effect"]: row for row in found["anova"]}
    assert len(tests) == len(expected) == 3
    for _, row in expected.iterrows():
        ours = tests[row["Source"].lower()]
        assert ours["criterion"] == "familiarity"
        assert ours["df"] == [row["DF1"], row["DF2"]]
        figures = (ours["F"], ours["p"], ours["partial_eta_squared"])
        assert figures == pytest.approx((row["F"], row["p_unc"], row["np2"]))
    left_out = [warning for warning in found["warnings"] if "Left out of the ANOVA" in warning]
    assert ["simulated-1-4" in warning for warning in left_out] == [True] * bool(missing)


def test_one_group_gets_the_repeated_measures_anova_and_its_correction():
    pingouin, pandas = pytest.importorskip("pingouin"), pytest.importorskip("pandas")
    table = np.random.default_rng(1).normal(size=(12, 4)) * [1, 2, 3, 4]
    (test,) = mixed_anova(table, ["one"] * 12)
    expected = pingouin.rm_anova(pandas.DataFrame(table), correction=True).iloc[0]
    assert (test.F, test.p_corrected) == pytest.approx((expected["F"], expected["p_GG_corr"]))


def test_raters_who_never_vary_give_no_figure():
    assert {(test.F, test.p) for test in mixed_anova([[0.1, 0.7]] * 4, list("aabb"))} == {
        (None, None)
    }
    flat = np.full((2, 5), 3.0)
    assert agreement.matching(flat) == 1
    assert agreement.cohen_kappa(flat) is agreement.pearson(flat) is None
    assert agreement.krippendorff_alpha(flat, nominal=False) is None


@pytest.fixture(params=[(2, 0.0), (5, 0.3)], ids=["two raters", "five with gaps"])
def table(request):
    raters, gaps = request.param
    random = np.random.default_rng(raters)
    table = np.clip(random.integers(0, 5, 60) + random.integers(-1, 2, (raters, 60)), 0, 4)
    return np.where(random.random(table.shape) < gaps, np.nan, table)


@pytest.mark.parametrize("level", ["nominal", "interval"])
def test_alpha_is_krippendorffs(table, level):
    expected = pytest.importorskip("krippendorff").alpha(table, level_of_measurement=level)
    assert agreement.krippendorff_alpha(table, nominal=level == "nominal") == pytest.approx(
        expected
    )


def test_kappa_and_r_are_means_over_pairs(table):
    kappa = pytest.importorskip("sklearn.metrics").cohen_kappa_score
    pairs = [(a[~np.isnan(a + b)], b[~np.isnan(a + b)]) for a, b in combinations(table, 2)]
    references = {
        agreement.cohen_kappa: kappa,
        agreement.weighted_kappa: lambda a, b: kappa(a, b, labels=range(5), weights="quadratic"),
        agreement.pearson: lambda a, b: stats.pearsonr(a, b).statistic,
        agreement.matching: lambda a, b: np.mean(a == b),
    }
    for ours, theirs in references.items():
        assert ours(table) == pytest.approx(np.mean([theirs(a, b) for a, b in pairs]))


def test_power_gives_the_grounding_papers_figure(cli):
    """It enters a rater's 30 ratings as 30 measurements, and reports at least .998."""
    found = cli("study", "power", "--conditions", 30, "--ratings", 1, "--json").json
    power = {row["effect"]: row["power"] for row in found["effects"]}
    assert 0.998 <= power["interaction"] < 0.999 < power["condition"]


@pytest.mark.parametrize("effect", ["condition", "group", "interaction"])
def test_power_is_how_often_the_anova_finds_the_effect(effect):
    design = Design(groups=2, raters=6, conditions=3, ratings=4, effect_size=0.2, correlation=0.3)
    groups, slope = np.repeat([-1.0, 1.0], 6)[:, None], np.array([[-1.0, 0.0, 1.0]])
    shape = {"condition": slope, "group": groups, "interaction": groups * slope}[effect]
    shift = design.effect_size * shape / shape.std()
    random, trials, found = np.random.default_rng(0), 1500, 0
    for _ in range(trials):
        raters = random.normal(0, 0.3**0.5, (12, 1))
        means = shift + raters + random.normal(0, 0.7**0.5, (12, 3, 4)).mean(axis=2)
        found += {test.effect: test.p for test in mixed_anova(means, groups[:, 0])}[effect] < 0.05
    assert found / trials == pytest.approx(design.power()[effect], abs=0.035)


def test_the_raters_needed_are_the_fewest_that_reach_the_power():
    needed = Design(ratings=1).raters_needed(0.9)
    assert list(needed) == ["condition", "group", "interaction"]
    for effect, raters in needed.items():
        fewer, enough = (Design(ratings=1, raters=n).power()[effect] for n in (raters - 1, raters))
        assert fewer < 0.9 <= enough
    assert Design(effect_size=1e-6).raters_needed()["condition"] is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--correlation", 1], "correlation: Input should be less than 1"),
        (["--effect-size", "nan"], "effect_size"),
        (["--raters", 1], "raters: Input should be greater than or equal to 2"),
        (["--ratings", 10**6], "ratings"),
        (["--groups", 1, "--conditions", 1], "2 or more conditions or groups"),
        (["--power", 80], "between 0 and 1"),
    ],
)
def test_an_impossible_design_is_refused(cli, options, message):
    result = cli("study", "power", *options)
    assert result.code == 1
    assert message in result.err
