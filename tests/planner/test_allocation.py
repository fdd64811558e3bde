import subprocess
import sys

import numpy as np

from flashmt.planner.allocation import DEFAULT_NEW_CARDS_PER_DAY, Allocation, ExamPolicy, compute_daily_limits
from flashmt.planner.inputs import WeeklyBudget

ALLOCATIONS = [Allocation(1.0, new_card_limit=7), Allocation(1.0, np.inf, seconds_per_day=600)]
BUDGET = WeeklyBudget(1000, np.array([1, 0.4, 0, 1, 1, 1, 1]))


def test_daily_limits_scale_with_weekday_weight():
    limits = compute_daily_limits(ALLOCATIONS, BUDGET, day=8)
    assert limits.new_card_counts.tolist() == [3, np.inf]
    assert limits.group_seconds.tolist() == [np.inf, 240]
    assert limits.total_seconds == 400


def test_daily_limits_are_zero_on_day_off():
    limits = compute_daily_limits(ALLOCATIONS, BUDGET, day=2)
    assert limits.new_card_counts.tolist() == [0, 0]
    assert limits.group_seconds.tolist() == [0, 0]
    assert limits.total_seconds == 0


def test_daily_limits_keep_time_limit_on_exam_day():
    exam_policy = ExamPolicy(*[None] * 5, np.zeros(3), None)
    limits = compute_daily_limits([Allocation(1.0, np.inf, 600, exam_policy)], BUDGET, day=3)
    assert limits.new_card_counts.tolist() == [DEFAULT_NEW_CARDS_PER_DAY]
    assert limits.group_seconds.tolist() == [600]


def test_first_card_modules_do_not_import_scipy():
    modules = ["allocation", "load_balancer", "policy", "pricing", "selection", "solution"]
    script = f"import sys, {', '.join(f'flashmt.planner.{name}' for name in modules)}; print(*sys.modules)"
    assert "scipy" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()
