import re
from itertools import combinations, pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from jobnet_manager.ui.web.graph import Shape, lay_out


def graph_of(*after):
    return lay_out(tuple(Shape(tuple(own)) for own in after))


def boxes(graph):
    return {unit: area for block in graph.blocks.values() for unit, area in block.boxes.items()}


def level_stretches(line):
    """The left, right and height of each."""
    x = y = None
    for command, numbers in re.findall(r"([MHC])([-\d ]+)", line):
        *_, last = numbers = [*map(int, numbers.split())]
        if command == "H":
            yield x, (x := last), y
        else:
            x, y = numbers[-2:]


@st.composite
def jobnets(draw):
    """A unit's predecessors may come later in the file. One unit may have many twins."""
    order = draw(st.permutations(range(draw(st.integers(1, 12)))))
    after = {unit: draw(st.sets(st.sampled_from(order[:n]))) if n else () for n, unit in enumerate(order)}
    shapes = [Shape(tuple(sorted(after[unit])), width=draw(st.integers(130, 280))) for unit in sorted(after)]
    return (*shapes, *[draw(st.sampled_from(shapes))] * draw(st.integers(0, 20)))


@settings(max_examples=60)
@given(jobnets())
def test_a_graph_flows_to_the_right_with_no_box_over_another_or_over_an_edge(shapes):
    graph = lay_out(shapes)
    areas = boxes(graph)
    assert sorted(areas) == [*range(len(shapes))]
    assert all(
        0 <= x <= graph.width - width and 0 <= y <= graph.height - height for x, y, width, height in areas.values()
    )
    for one, other in combinations(areas.values(), 2):
        left, right = sorted((one, other))
        assert left.x + left.width < right.x or abs(one.y - other.y) > one.height
    drawn = {
        (a, b) for edge in graph.edges for a in graph.blocks[edge.earlier].boxes for b in graph.blocks[edge.later].boxes
    }
    assert drawn == {(earlier, unit) for unit, shape in enumerate(shapes) for earlier in shape.after}
    assert all(areas[earlier].x + areas[earlier].width < areas[later].x for earlier, later in drawn)
    for left, right, level in (stretch for edge in graph.edges for stretch in level_stretches(edge.line)):
        assert not any(
            left < x + width and x < right and y <= level <= y + height for x, y, width, height in areas.values()
        )


def test_fifty_jobs_side_by_side_share_a_frame_and_two_arrows():
    graph = graph_of((), *[[0]] * 50, range(1, 51))
    assert len(graph.edges) == 2
    assert graph.height < graph.width


def test_chains_run_level_and_uncrossed_whatever_their_order_in_the_file():
    areas = boxes(graph_of((), (), (), [2], [0], [1], [5], [3], [4]))
    for chain in ([0, 4, 8], [1, 5, 6], [2, 3, 7]):
        assert all(areas[earlier].y == areas[later].y for earlier, later in pairwise(chain))


def test_arrows_into_one_box_end_apart():
    assert len({edge.head for edge in graph_of((), (), (), (), range(4)).edges}) == 4
