import random
from itertools import pairwise, permutations

import networkx
import pytest
from hypothesis import strategies as st
from properties.drawing import for_all

from folkways.errors import InputError
from folkways.graph.model import RELATIONS, Assertion
from folkways.graph.paths import count_paths, find_paths, sample_paths


def chain(actions, subtopic="tea", first="initial"):
    return [
        Assertion(head, "xNext", tail, subtopic, step="forward" if place else first)
        for place, (head, tail) in enumerate(pairwise(actions))
    ]


def spelt(paths):
    return ["".join(path.actions) for path in paths]


def reference(assertions, subtopic, maximal):
    group = [a for a in assertions if subtopic in (a.subtopic, *a.also_in)]
    graph = networkx.DiGraph([(a.head, a.tail) for a in group])
    paths = {
        tuple(path)
        for source in {a.head for a in group if a.step == "initial"}
        for target in set(graph) - {source}
        for path in networkx.all_simple_paths(graph, source, target)
    }

    def inside(short, long):
        rest = iter(long)
        return len(short) < len(long) and all(action in rest for action in short)

    return sorted(p for p in paths if not (maximal and any(inside(p, q) for q in paths)))


ASSERTIONS = st.builds(
    Assertion,
    head=st.sampled_from("abcdefgh"),
    relation=st.sampled_from(RELATIONS),
    tail=st.sampled_from("abcdefgh"),
    subtopic=st.sampled_from(["tea", "tea", "tea", "rice"]),
    step=st.sampled_from(["initial", "intermediate", "forward"]),
    also_in=st.sampled_from([(), (), ("rice",)]),
)


@for_all(st.lists(ASSERTIONS, min_size=6, max_size=24), st.booleans(), cases=300)
def test_paths_are_those_of_networkx_and_a_pairwise_filter(assertions, maximal):
    paths = find_paths(assertions, maximal=maximal)
    for subtopic in ("tea", "rice"):
        found = sorted(path.actions for path in paths if path.subtopic == subtopic)
        assert found == reference(assertions, subtopic, maximal)


@for_all(st.lists(ASSERTIONS, min_size=6, max_size=24), cases=300)
def test_the_count_of_simple_paths_is_that_of_networkx(assertions):
    assertions = [one for one in assertions if one.subtopic not in one.also_in]
    paths = [path for name in ("tea", "rice") for path in reference(assertions, name, False)]
    assert count_paths(assertions) == (len(paths), sum(len(path) - 1 for path in paths), False)


def test_paths_too_many_to_list_are_counted_exactly(caplog):
    detours = [chain([f"a{n}", f"b{n}", f"a{n + 1}"], first="intermediate") for n in range(80)]
    ladder = sum(detours, chain([f"a{n}" for n in range(81)]))
    assert (count_paths(ladder).paths, caplog.text) == (3 * (2**80 - 1), "")


def test_the_count_of_a_tangle_stops_with_a_warning(caplog):
    tangle = [Assertion(a, "xNext", b, "tea") for a, b in permutations("abcdefghijklmnop", 2)]
    assert count_paths(tangle, limit=500).paths >= 500
    assert "too low" in caplog.text


def test_a_shortcut_gives_way_to_its_steps():
    assertions = chain("ad") + chain("abcde", first="intermediate")
    assert spelt(find_paths(assertions)) == ["abcde"]
    assert "ade" in spelt(find_paths(assertions, maximal=False))


def test_a_shortcut_stays_when_the_path_comes_back_for_the_detour():
    assertions = chain("acbd") + chain("abc", first="forward")
    assert sorted(spelt(find_paths(assertions))) == ["abc", "acbd"]


def test_two_relations_between_the_same_actions_make_one_path():
    assertions = [Assertion("a", "xEffect", "b", "tea"), Assertion("a", "xNext", "b", "tea")]
    assert [path.relations for path in find_paths(assertions)] == [("xNext",)]


def test_a_very_long_chain_with_shortcuts_is_one_path(caplog):
    actions = [str(number) for number in range(6_001)]
    (path,) = find_paths(chain(actions) + chain(actions[::3]))
    assert list(path.actions) == actions
    assert not caplog.records


@pytest.mark.parametrize("maximal", [True, False])
def test_a_dense_graph_meets_the_cap_with_a_warning(caplog, maximal):
    dense = [Assertion(str(a), "xNext", str(b), "tea") for a, b in permutations(range(30), 2)]
    assert 0 < len(find_paths(dense, maximal=maximal, limit=100)) <= 100
    assert "'tea' reached the cap of 100 paths" in caplog.text


def test_a_tangle_too_large_to_search_still_gives_maximal_paths(caplog):
    rng = random.Random(0)
    links = {(str(rng.randrange(300)), str(rng.randrange(300))) for _ in range(900)}
    paths = find_paths([Assertion(a, "xNext", b, "tea") for a, b in sorted(links)], limit=100)
    assert paths
    assert "reached the cap" in caplog.text
    graph = networkx.DiGraph(sorted(links))
    for actions in (path.actions for path in paths[:3]):
        unused = set(graph) - set(actions)
        assert networkx.is_simple_path(graph, actions)
        assert not unused & {*graph.pred[actions[0]], *graph.succ[actions[-1]]}
        for head, tail in pairwise(actions):
            rest = networkx.restricted_view(graph, set(actions) - {head, tail}, [(head, tail)])
            assert not networkx.has_path(rest, head, tail)


def test_under_the_cap_every_source_gets_a_turn():
    bushy = [a for leaf in "cdefgh" for a in chain(f"ab{leaf}")]
    assert "xy" in spelt(find_paths(bushy + chain("xy"), limit=3))


def test_exactly_as_many_paths_as_the_limit_is_no_cap(caplog):
    assert len(find_paths(chain("ab") + chain("cd"), limit=2)) == 2
    assert not caplog.records


def test_a_limit_below_one_is_refused():
    with pytest.raises(InputError, match="at least 1"):
        find_paths([], limit=0)


def test_a_sample_prefers_paths_that_add_assertions():
    bushy = [a for leaf in "efgh" for a in chain(f"abcd{leaf}")]
    assert spelt(sample_paths(bushy + chain("xyz") + chain("pq"), each=2)) == ["abcde", "xyz"]
