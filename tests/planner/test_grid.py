import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flashmt.planner.grid import StateGrid


@given(st.lists(st.floats(-3, 8), min_size=3, max_size=3))
def test_interpolation_is_exact_for_linear_function_of_clamped_point(point):
    grid = StateGrid(np.zeros(3), np.array([4.0, 2.0, 0.0]), np.array([5, 3, 1]))
    slopes = np.array([2, -3, 7])
    expected = slopes @ np.clip(point, grid.low, grid.high)
    assert grid.interpolate_table(slopes @ grid.points, np.array(point)) == pytest.approx(expected, abs=1e-6)
