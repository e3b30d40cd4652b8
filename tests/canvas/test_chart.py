import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from microgpt_tui.canvas.canvas import Canvas, CellGrid
from microgpt_tui.canvas.chart import Chart, Plot
from microgpt_tui.canvas.plot import Curve, column_of, row_of
from microgpt_tui.canvas.theme import Theme


def drawn(values, height, joined=False):
    canvas = Canvas(cells := CellGrid(90, height + 1, Theme()))
    chart = Chart(canvas, [Plot([Curve(np.array(values), "accent", joined)])], len(values), 1)
    chart.show(canvas, 0, "forward")
    return cells.chars[:height], chart.frames[0]


@given(
    st.lists(st.integers(-(10**6), 10**6), min_size=2, max_size=8),
    st.sampled_from([1e-30, 1e-6, 1e-3, 1.0, 1e20]),
    st.integers(2, 40),
)
@example([1700, 2434, 3900], 1e-3, 17)
def test_a_value_is_drawn_on_the_row_that_the_labels_put_nearest_to_it(numbers, unit, height):
    values = [each * unit for each in numbers]
    rows, (area, low, high) = drawn(values, height)
    texts = ("".join(row[: area.x]).strip().replace("−", "-") for row in rows)
    labels = [(y, float(text)) for y, text in enumerate(texts) if text]
    (first, top), (last, bottom) = labels[0], labels[-1]
    step = (top - bottom) / (last - first)
    assert all(abs(top - (y - first) * step - label) < step / 1000 for y, label in labels)
    for i, value in enumerate(values):
        x = area.x + column_of(i, len(values), area.width)
        (y,) = (y for y, row in enumerate(rows) if row[x] not in " │")
        assert abs(top - (y - first) * step - value) <= step * 0.501
        assert y == row_of(value, low, high, height)


@given(st.lists(st.floats(), min_size=1, max_size=5), st.integers(1, 20), st.booleans())
def test_any_floats_can_be_charted(values, height, joined):
    _, (_, low, high) = drawn(values, height, joined)
    slack = (high - low) * 1e-3
    assert all(low - slack <= x <= high + slack for x in values if abs(x) <= 1e300)


def test_two_rows_are_both_used_for_values_either_side_of_zero():
    _, (_, low, high) = drawn([-0.19, 0.18], 2)
    assert (low, high) == (-0.2, 0.2)
