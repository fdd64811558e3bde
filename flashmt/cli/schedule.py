"""The `flashmt schedule` command."""

from datetime import date, timedelta
from typing import Annotated

import typer

from flashmt.cli.common import (
    JsonOption,
    LearnerOption,
    open_collection_and_learner,
    print_json,
    print_table,
    truncate_table_cell,
)
from flashmt.cli.serializers import (
    serialize_day_forecast,
    serialize_decay,
    serialize_exam_forecast,
    serialize_explanation,
)
lazy from flashmt.scheduler.estimate import Estimate
lazy from flashmt.scheduler.exam_forecast import ExamForecast
lazy from flashmt.scheduler.explain import CardExplanation
lazy from flashmt.study.learner import Learner
lazy from flashmt.study.schedule import DayForecast

_RATING_LABELS = ("shown", "Again", "Hard", "Good", "Easy")
_MAX_SAMPLED_OPTION_COUNT = 8
_MAX_LISTED_RISK_COUNT = 10


def run_schedule_command(
    context: typer.Context,
    day_count: Annotated[int, typer.Option("--days", metavar="N", help="How many days to show.")] = 14,
    deck: Annotated[str | None, typer.Option("--deck", metavar="NAME", help="Only this deck.")] = None,
    card_id: Annotated[
        int | None, typer.Option("--card", metavar="ID", help="Explain one card's day.")
    ] = None,
    as_json: JsonOption = False,
    learner_name: LearnerOption = None,
) -> None:
    """Show the coming days' cards, minutes, recall and exams, or why one card comes when it does.

    \b
    flashmt schedule --days 30
    flashmt schedule --card 1234    (`flashmt cards` lists the ids)
    """
    with open_collection_and_learner(context, learner_name) as (_, learner):
        if card_id is None:
            _print_workload_forecast(learner, day_count, deck, as_json)
        else:
            _print_card_explanation(learner, card_id, as_json)


def _print_workload_forecast(learner: Learner, day_count: int, deck: str | None, as_json: bool) -> None:
    forecasts = learner.schedule.outlook(day_count, deck)
    decay = learner.schedule.decay()
    exams = learner.schedule.forecast_exams(deck)
    if as_json:
        print_json(
            {
                "days": [serialize_day_forecast(forecast) for forecast in forecasts],
                "decay": serialize_decay(decay),
                "exams": [serialize_exam_forecast(exam) for exam in exams],
            }
        )
        return
    headers = ("Day", "Reviews", "", "New", "Minutes", "", "Recall", "", "")
    print_table(headers, map(_format_forecast_row, forecasts))
    print("\nThe first row is what is left of today. Recall is that of the cards begun.")
    print(f"In brackets: the likely range, which holds 9 times in 10.\n{decay.summary}")
    for exam in exams:
        _print_exam_forecast(learner, exam)


def _print_exam_forecast(learner: Learner, exam: ExamForecast) -> None:
    print(f"\n{exam.summary}")
    if exam.drop:
        print(exam.drop.notice)
    rows = []
    for risk in exam.at_risk[:_MAX_LISTED_RISK_COUNT]:
        card = learner.card(risk.card_id)
        texts = map(truncate_table_cell, (card.front, card.rendered_card.answer))
        rows.append((*texts, risk.recall.format_percent(), risk.due or "after the exam"))
    if rows:
        print()
        print_table(
            ("Words at risk", "", "At the exam, unreviewed", "Next review"), rows, left_aligned_count=2
        )


def _format_forecast_row(forecast: DayForecast) -> tuple[str, ...]:
    return (
        f"{forecast.day:%a} {forecast.day}",
        f"{forecast.reviews.mean:.0f}",
        _format_interval(forecast.reviews, ".0f"),
        f"{forecast.new.mean:.0f}",
        f"{forecast.minutes.mean:.0f}",
        _format_interval(forecast.minutes, ".0f"),
        f"{forecast.recall.mean:.1%}" if forecast.recall else "",
        _format_interval(forecast.recall, ".0%") if forecast.recall else "",
        "← exam" if forecast.exam_decks else "",
    )


def _format_interval(estimate: Estimate, format_spec: str) -> str:
    """Return the interval in parentheses, or "" if its bounds are equal when formatted."""
    low = format(estimate.low, format_spec)
    high = format(estimate.high, format_spec)
    return "" if low == high else f"({low}–{high})"


def _print_card_explanation(learner: Learner, card_id: int, as_json: bool) -> None:
    explanation = learner.schedule.explain(card_id)
    if as_json:
        print_json(serialize_explanation(explanation))
        return
    card = learner.card(card_id)
    print(f"{truncate_table_cell(card.front)} → {truncate_table_cell(card.back)}  ({card.deck})")
    print(explanation.reason)
    if explanation.difficulty_quantile is not None:
        print(f"Over all learners, it is harder than {explanation.difficulty_quantile:.0%} of its deck.")
    if explanation.leech_score is not None:
        advice = " It is a leech: edit or suspend it." if explanation.is_leech else ""
        print(f"Keeping it should take {explanation.leech_score:.1f} times as long as a new card.{advice}")
    if explanation.review_markers:
        _print_review_history(explanation, learner.today)
    if explanation.options:
        _print_review_options(explanation, learner.today)


def _print_review_history(explanation: CardExplanation, today: date) -> None:
    rows = (
        (
            today + timedelta(marker.day_offset),
            _RATING_LABELS[marker.rating],
            marker.recall and f"{marker.recall:.0%}",
        )
        for marker in explanation.review_markers
    )
    print()
    print_table(("Seen", "First answer", "Chance of recall"), rows, left_aligned_count=2)


def _print_review_options(explanation: CardExplanation, today: date) -> None:
    """Print evenly spaced candidate review days, plus the last one and the one nearest the due date."""
    options = explanation.options
    due_option = min(options, key=lambda option: abs(option.day - (explanation.due or today)))
    stride = len(options) // _MAX_SAMPLED_OPTION_COUNT + 1
    rows = []
    for option in sorted({*options[::stride], options[-1], due_option}):
        day_offset = (option.day - today).days
        nearest_point = min(explanation.curve, key=lambda point: abs(point.day_offset - day_offset))
        rows.append(
            (
                option.day,
                f"{option.recall:.0%}",
                f"({nearest_point.low:.0%}–{nearest_point.high:.0%})",
                f"{option.regret_seconds:.1f} s",
                "← due" if option == due_option else "",
            )
        )
    print()
    print_table(("If reviewed on", "Chance of recall", "", "Extra study needed", ""), rows)
