import math
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from microgpt_tui.engine.compare.statistics import critical_t, judge


@pytest.mark.parametrize(
    ("risk", "freedom", "printed"),
    [(0.05, 1, 12.706), (0.05, 2, 4.303), (0.05, 7, 2.365), (0.01, 4, 4.604), (0.001, 30, 3.646)],
)
def test_critical_values_are_the_tables(risk, freedom, printed):
    assert critical_t(risk, freedom) == pytest.approx(printed, abs=6e-4)


def test_an_interval_worked_by_hand():
    found = judge([5, 7, 9], [6, 9, 12])  # differences 1, 2 and 3
    assert found[:3] == pytest.approx((2, 2 - 4.303 / 3**0.5, 2 + 4.303 / 3**0.5), abs=1e-3)
    assert found.verdict == "unclear"


@pytest.mark.parametrize(("seeds", "comparisons"), [(3, 1), (8, 1), (8, 6)])
def test_luck_gets_a_verdict_once_in_twenty(seeds, comparisons):
    rng, fooled = Random(seeds), 0
    for _ in range(2000):
        first, *others = (
            [rng.gauss(2, 0.02) for _ in range(seeds)] for _ in range(comparisons + 1)
        )
        fooled += any(judge(first, later, comparisons).verdict != "unclear" for later in others)
    assert 0.025 < fooled / 2000 < 0.065


def test_pairing_finds_what_the_seeds_spread_would_hide():
    first = [2.0, 2.5, 3.0, 2.2]
    assert judge(first, [1.99, 2.489, 2.991, 2.19]).verdict == "better"


def test_a_fault_loses_its_seed_and_leaves_no_mean():
    assert judge([2] * 8, [math.inf] * 8) == (None, None, None, "worse")
    assert judge([math.inf] * 8, [2] * 8).verdict == "better"
    assert judge([2] * 8, [1] * 7 + [math.inf]).verdict == "unclear"


def test_no_verdict_without_a_measure_of_luck():
    assert judge([2], [1]) == judge([2, 2], [1, 1]) == (-1, None, None, "unclear")
    assert judge([2, 3], [2, 3]) == (0, 0, 0, "unclear")


@given(st.lists(st.tuples(st.floats(0, 9), st.floats(0, 9)), min_size=2, max_size=9))
def test_swapping_the_sides_mirrors_the_verdict(pairs):
    first, later = zip(*pairs)
    verdicts = {judge(first, later).verdict, judge(later, first).verdict}
    assert verdicts in ({"unclear"}, {"better", "worse"})
