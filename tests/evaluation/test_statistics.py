"""Each estimator against scipy, statsmodels or pingouin."""

import numpy as np
import pandas
import pingouin
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from folkways.stats import estimators
from folkways.stats.anova import repeated_measures_anova


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def clustered_answers(rng, questions=60):
    """Questions asked one to eight times, each with its own difficulty. Half are right."""
    clusters = np.repeat(np.arange(questions), rng.integers(1, 9, questions))
    chances = rng.beta(0.4, 0.4, questions)[clusters]
    return (rng.random(len(clusters)) < chances).astype(float), clusters


def clustered_fit(values, clusters):
    model = OLS(values, np.ones(len(values)))
    return model.fit(cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True)


@pytest.mark.parametrize(("right", "n"), [(0, 20), (7, 20), (20, 20), (1, 1), (0, 1)])
def test_unclustered_proportion_has_wilsons_interval(right, n):
    estimate = estimators.proportion(np.arange(n) < right, range(n))
    expected = proportion_confint(right, n, method="wilson")
    assert (estimate.low, estimate.high) == approx(expected, abs=1e-12)
    assert 0 <= estimate.low < estimate.high <= 1


def test_clustered_proportion_has_wilsons_interval_at_the_effective_size(rng):
    values, clusters = clustered_answers(rng)
    effective = values.var(ddof=1) / clustered_fit(values, clusters).bse[0] ** 2
    estimate = estimators.proportion(values, clusters)
    assert effective < len(values) / 2
    expected = proportion_confint(values.mean() * effective, effective, method="wilson")
    assert (estimate.low, estimate.high) == approx(expected)


def test_a_perfect_score_on_repeated_questions_counts_each_question_once():
    estimate = estimators.proportion([1] * 50, np.arange(50) % 5)
    assert (estimate.low, estimate.high) == approx(proportion_confint(5, 5, method="wilson"))


def test_clustered_intervals_cover_the_truth_and_unclustered_ones_do_not(rng):
    covered = np.zeros(2)
    for _ in range(1000):
        values, clusters = clustered_answers(rng)
        estimates = (estimators.proportion(values, by) for by in (clusters, range(len(values))))
        covered += [estimate.low <= 0.5 <= estimate.high for estimate in estimates]
    assert 930 <= covered[0] <= 970
    assert covered[1] < 800


def test_clustered_mean_and_t_test_match_statsmodels(rng):
    values, clusters = clustered_answers(rng)
    differences = values + rng.normal(-0.4, 1, len(values))
    fit = clustered_fit(differences, clusters)
    test = estimators.paired_t(differences, clusters)
    assert (test.t, test.p) == approx((fit.tvalues[0], fit.pvalues[0]))
    assert (test.difference.low, test.difference.high) == approx(tuple(fit.conf_int()[0]))


def test_unclustered_t_test_matches_scipy(rng):
    first, second = rng.normal(size=(2, 30))
    test, expected = estimators.paired_t(first - second, range(30)), stats.ttest_rel(first, second)
    assert (test.t, test.p) == approx((expected.statistic, expected.pvalue))


def test_a_mean_stays_within_its_bounds():
    estimate = estimators.mean([0.1, 0.9], ["a", "b"], bounds=(0, 1))
    assert (estimate.low, estimate.high) == (0, 1)


@pytest.mark.parametrize(("helped", "hurt"), [(68, 34), (3, 9), (5, 5), (6, 0), (1500, 1100)])
def test_unclustered_mcnemar_matches_statsmodels(helped, hurt):
    differences = [1] * helped + [-1] * hurt + [0] * 10
    expected = mcnemar([[10, helped], [hurt, 0]], exact=True).pvalue
    assert estimators.mcnemar(differences, range(len(differences))) == approx(expected, 1e-9, 0)


def test_clustered_mcnemar_matches_scipys_permutation_test():
    nets = np.array([3, 1, -1, 4, 2, 0, -2, 1, 5, 1, -7])
    differences, clusters = np.repeat(np.sign(nets), abs(nets)), np.repeat(range(11), abs(nets))
    expected = stats.permutation_test((nets,), np.sum, permutation_type="samples").pvalue
    assert estimators.mcnemar(differences, clusters) == approx(expected)


def test_anova_matches_pingouin_on_the_means_of_questions(rng):
    values, clusters = clustered_answers(rng)
    scores = values[:, None] + rng.normal([0, 0.1, 0.3, 0], [1, 1, 3, 0.2], (len(values), 4))
    long = pandas.DataFrame(scores).assign(question=clusters).melt("question")
    table = pingouin.rm_anova(long, "value", "variable", "question", correction=True)
    expected = table.rename(columns=lambda name: name.replace("-", "_")).iloc[0]
    anova = repeated_measures_anova(estimators.cluster_means(scores, clusters))
    assert anova.df == (expected.ddof1, expected.ddof2)
    assert (anova.F, anova.p, anova.p_corrected) == approx(
        (expected.F, expected.p_unc, expected.p_GG_corr)
    )


def test_holm_matches_statsmodels_and_skips_missing_tests():
    p_values = [0.04, 0.001, 0.04, 0.9, 0.012]
    *adjusted, missing = estimators.holm([*p_values, None])
    assert adjusted == approx(multipletests(p_values, method="holm")[1])
    assert missing is None


def test_identical_runs_do_not_differ():
    test = estimators.paired_t([0] * 6, range(6))
    anova = repeated_measures_anova([[1, 1], [0, 0], [1, 1]])
    assert (test.t, test.p, anova.F, anova.p) == (0, 1, 0, 1)
    assert estimators.mcnemar([0] * 6, range(6)) == 1


def test_one_item_supports_no_test():
    test = estimators.paired_t([1], [0])
    assert (test.difference.mean, test.difference.low, test.t, test.p) == (1, None, None, None)
    assert repeated_measures_anova([[0, 1]]).p is None


def test_a_constant_gain_gets_the_sign_test_in_place_of_an_infinite_t():
    test = estimators.paired_t([0.1] * 7, range(7))
    assert (test.t, test.p) == (None, approx(stats.binomtest(7, 7).pvalue))
    assert repeated_measures_anova([[0.1, 0.3], [0.5, 0.7]]).F is None
