from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st
from sample_graphs import ENTERS, GIFT, SHOES, SIPS, TEA, WRAPS, tea_graph

from folkways.graph.model import RELATIONS, Assertion
from folkways.server.pages.drawing import draw
from folkways.server.pages.layout import arrange, in_time

ACTIONS = st.integers(0, 14).map(lambda number: f"{number:02} " + "word " * number)
TANGLES = st.lists(st.builds(Assertion, ACTIONS, st.sampled_from(RELATIONS), ACTIONS, st.just("s")))


def test_a_story_runs_in_a_straight_line_and_a_need_comes_first():
    cells = arrange(tea_graph().assertions)
    assert [cells[action] for action in (ENTERS, SHOES, TEA, SIPS)] == [(n, 0) for n in range(4)]
    assert cells[WRAPS].column < cells[GIFT].column


def test_time_runs_in_the_direction_of_reading():
    x = {box.action: box.x for box in draw(tea_graph().assertions, right_to_left=True).boxes}
    assert x[ENTERS] > x[SHOES] > x[TEA]


@given(TANGLES)
def test_without_a_cycle_every_arrow_points_forward(assertions):
    forward = [a for a in assertions if in_time(a)[0] < in_time(a)[1]]
    cells = arrange(forward)
    assert all(cells[first].column < cells[then].column for first, then in map(in_time, forward))


@given(TANGLES, st.booleans())
def test_any_tangle_is_drawn_whole_with_no_box_on_another(assertions, mirrored):
    drawing = draw(assertions, right_to_left=mirrored)
    width = drawing.box_width
    assert {box.action for box in drawing.boxes} == {x for a in assertions for x in in_time(a)}
    assert len(drawing.arrows) == len(assertions)
    for box in drawing.boxes:
        assert 0 < box.x < drawing.width - width
        assert 0 < box.y < drawing.height - box.height
        for _, x, y in drawing.arrows:
            assert not (box.x < x < box.x + width and box.y < y < box.y + box.height)
    for a, b in combinations(drawing.boxes, 2):
        assert abs(a.x - b.x) > width or a.y + a.height < b.y or b.y + b.height < a.y


def test_in_a_narrow_frame_every_group_starts_at_the_edge():
    pairs = [Assertion(f"if {n}", "xNext", f"then {n}", "tea") for n in range(4)]
    columns = [len({box.x for box in draw(pairs, narrow=way).boxes}) for way in (False, True)]
    assert columns == [4, 2]
