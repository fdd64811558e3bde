"""Compare flashmt with baseline schedulers on simulated learners. Requires the `fsrs` extra.

python -m benchmarks.scheduling [steady] [exam] [break] [--seeds N]
"""

import argparse
import math
from bisect import bisect
from datetime import timedelta
from functools import cache
from itertools import groupby, product
from typing import NamedTuple

import numpy as np

from benchmarks.scheduling.schedulers import BASELINES, FlashmtScheduler, FsrsScheduler
from benchmarks.scheduling.simulated_learners import MEMORY_FAMILIES, SimulatedLearner

MORNING_OFFSET_DAYS = 0.6  # from an evening's session to the time at which recall is measured


class StudyResult(NamedTuple):
    mean_recall: float
    """Weighted by the number of started cards."""
    review_seconds: float
    daily_minutes: np.ndarray
    daily_recall: np.ndarray


def simulate_session(scheduler, learner, day, max_minutes=math.inf):
    """Study on `day` until the queue is empty or `max_minutes` is reached, and return the minutes spent."""
    scheduler.start_day(day)
    total_seconds = 0.0
    while total_seconds < 60 * max_minutes and (card_index := scheduler.get_next_card()) is not None:
        rating, seconds = learner.answer_card(card_index, day + total_seconds / 86_400)
        scheduler.record_answer(card_index, rating, seconds)
        total_seconds += seconds
    return total_seconds / 60


def run_steady_scenario(family, seed, day_count=210, new_per_day=10):
    """Return flashmt's review time relative to each baseline at equal recall, and its forecast errors."""
    card_count = day_count * new_per_day

    def simulate_study(scheduler, on_day_start=lambda day: None):
        learner = SimulatedLearner(family, seed)
        minutes = np.empty(day_count)
        recall = np.empty(day_count)
        for day in range(day_count):
            on_day_start(day)
            minutes[day] = simulate_session(scheduler, learner, day)
            recall[day] = learner.count_remembered(day + MORNING_OFFSET_DAYS) / len(learner.started_cards)
        mean_recall = np.average(recall, weights=np.arange(1, day_count + 1))
        return StudyResult(mean_recall, learner.review_seconds, minutes, recall)

    @cache
    def simulate_baseline(baseline, setting):
        return simulate_study(baseline(setting, card_count, new_per_day))

    def interpolate_review_seconds(baseline, recall):
        """Interpolate between the two settings that bracket `recall`. Return NaN if there are none."""
        upper_index = bisect(
            baseline.SETTINGS, recall, key=lambda setting: simulate_baseline(baseline, setting).mean_recall
        )
        if not 0 < upper_index < len(baseline.SETTINGS):
            return math.nan
        settings = baseline.SETTINGS[upper_index - 1 : upper_index + 1]
        results = [simulate_baseline(baseline, setting) for setting in settings]
        recalls = np.array([result.mean_recall for result in results])
        seconds = np.array([result.review_seconds for result in results])
        return np.exp(np.interp(-np.log(1 - recall), -np.log(1 - recalls), np.log(seconds)))

    target_recall = round(simulate_baseline(FsrsScheduler, 0.9).mean_recall, 3)
    forecasts_by_day = {}
    with FlashmtScheduler.open_collection(card_count) as scheduler:

        def record_forecast(day):
            if day and day % 60 == 0:
                scheduler.start_day(day)
                forecasts_by_day[day] = scheduler.learner.schedule.outlook(31)

        scheduler.learner.set_goal("deck", recall=target_recall, new_per_day=new_per_day)
        result = simulate_study(scheduler, record_forecast)

    metrics = {"recall asked": target_recall, "recall": result.mean_recall}
    for name, baseline in BASELINES.items():
        metrics[name] = result.review_seconds / interpolate_review_seconds(baseline, result.mean_recall)
    forecast_errors = []
    for start_day, forecast in forecasts_by_day.items():
        window = slice(start_day, start_day + 30)
        minutes_error = (
            sum(day.minutes.mean for day in forecast[:30]) / result.daily_minutes[window].sum() - 1
        )
        recall_error = np.mean([day.recall.mean for day in forecast[1:]]) - result.daily_recall[window].mean()
        forecast_errors.append((minutes_error, recall_error))
    max_minutes_error, max_recall_error = np.abs(forecast_errors).max(axis=0)
    return metrics | {"minutes off": max_minutes_error, "recall off": max_recall_error}


def run_exam_scenario(family, seed, day_count=60, card_count=600, minutes=15):
    """Return the cards forgotten at the exam. Each baseline uses the best of a grid of settings."""

    def count_forgotten(scheduler):
        learner = SimulatedLearner(family, seed)
        for day in range(day_count):
            simulate_session(scheduler, learner, day, minutes)
        return card_count - learner.count_remembered(day_count - 1 + MORNING_OFFSET_DAYS)

    with FlashmtScheduler.open_collection(card_count) as scheduler:
        exam_date = scheduler.learner.today + timedelta(day_count)
        scheduler.learner.set_goal("deck", minutes=minutes, exam=exam_date)
        metrics = {"flashmt": count_forgotten(scheduler)}
    metrics["Anki's defaults"] = count_forgotten(FsrsScheduler(0.9, card_count, 20))
    for name, baseline in BASELINES.items():
        grid = product(baseline.SETTINGS[:3], (15, 20, 30), (0, day_count - 10))
        metrics[name] = min(
            count_forgotten(baseline(setting, card_count, new_per_day, cram_start_day))
            for setting, new_per_day, cram_start_day in grid
        )
    return metrics


def run_break_scenario(
    family, seed, history_days=120, break_days=30, recovery_days=60, new_per_day=20, minutes=15
):
    """Return the mean cards remembered after a break. All schedulers start from the same FSRS-6 history."""
    card_count = history_days * new_per_day

    def simulate_history():
        learner = SimulatedLearner(family, seed)
        baseline = FsrsScheduler(0.9, card_count, new_per_day)
        for day in range(history_days):
            simulate_session(baseline, learner, day)
        return learner, baseline

    def simulate_recovery(scheduler, learner):
        remembered_counts = []
        for day in range(history_days + break_days, history_days + break_days + recovery_days):
            simulate_session(scheduler, learner, day, minutes)
            remembered_counts.append(learner.count_remembered(day + MORNING_OFFSET_DAYS))
        return np.mean(remembered_counts)

    with FlashmtScheduler.open_collection(card_count) as scheduler:
        learner, baseline = simulate_history()
        for day, answers in groupby(baseline.answer_log, lambda answer: answer.day):
            scheduler.start_day(day)
            for answer in answers:
                scheduler.record_answer(answer.card_index, answer.rating, answer.seconds)
        scheduler.learner.set_goal("deck", minutes=minutes)
        metrics = {"flashmt": simulate_recovery(scheduler, learner)}
    for name, sign in (("due order", 0), ("weakest first", 1), ("strongest first", -1)):
        learner, baseline = simulate_history()
        if sign:
            baseline.due_sort_key = lambda index, baseline=baseline, sign=sign: (
                sign * baseline.estimate_strength(index)
            )
        metrics[name] = simulate_recovery(baseline, learner)
    return metrics


# The function and the table caption of each scenario.
SCENARIOS = {
    "steady": (
        run_steady_scenario,
        "flashmt's review time over each peer's at equal recall, and how its 30-day projections came out.",
    ),
    "exam": (
        run_exam_scenario,
        "Words forgotten at the exam. Each peer crams, with its best settings picked in hindsight.",
    ),
    "break": (
        run_break_scenario,
        "Words remembered on the average day after a break. All start from one history, made with FSRS-6.",
    ),
}


def print_row(label, values):
    cells = (f"{value:.3f}" if value < 3 else f"{value:.1f}" for value in values)
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--seeds", type=int, default=1, help="learners from each family")
    options = parser.parse_args()
    for name in options.scenarios or SCENARIOS:
        run_scenario, caption = SCENARIOS[name]
        print(f"\n{name}: {caption}\n")
        rows = []
        for family, seed in product(MEMORY_FAMILIES, range(1, options.seeds + 1)):
            metrics = run_scenario(family, seed)
            if not rows:
                print(f"| person | {' | '.join(metrics)} |\n{'|---' * (len(metrics) + 1)}|")
            rows.append([*metrics.values()])
            print_row(f"{family} {seed}", rows[-1])
        print_row("mean", np.nanmean(rows, axis=0))


if __name__ == "__main__":
    main()
