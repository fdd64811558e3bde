"""The `flashmt goal` command and the parsers of its options."""

from datetime import date
from typing import Annotated, Any

import typer

from flashmt.cli.common import JsonOption, LearnerOption, open_collection_and_learner, print_json, print_table
from flashmt.cli.serializers import (
    serialize_budget_share,
    serialize_exam_forecast,
    serialize_goal,
    serialize_goal_preview,
    serialize_tradeoff_point,
)
from flashmt.errors import FlashmtError
lazy from flashmt.scheduler.deck_config import Goal
lazy from flashmt.scheduler.estimate import Estimate
lazy from flashmt.scheduler.exam_forecast import ExamForecast
lazy from flashmt.study.learner import Learner

_WEEKDAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MAX_WHAT_IF_POINT_COUNT = 12


def _make_option(flag: str, metavar: str, help_text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help_text, show_default=False)


def run_goal_command(
    context: typer.Context,
    deck: Annotated[str | None, typer.Argument(help="Without one, all goals are listed.")] = None,
    recall: Annotated[
        str | None, _make_option("--recall", "SHARE", "The mean chance of recall, such as 0.95 or 95%.")
    ] = None,
    minutes: Annotated[str | None, _make_option("--minutes", "N", "Minutes a day for this deck.")] = None,
    exam: Annotated[
        str | None, _make_option("--exam", "DATE", "The day of an exam, such as 2030-03-14.")
    ] = None,
    new_per_day: Annotated[str | None, _make_option("--new-per-day", "N", "New cards a day.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Go back to the inherited or usual goal.")] = False,
    budget: Annotated[
        str | None, _make_option("--budget", "N", "The most minutes a day over all decks.")
    ] = None,
    weekdays: Annotated[
        str | None, _make_option("--weekdays", "DAYS", "Lighter days and days off: sat=50%,sun=0.")
    ] = None,
    what_if: Annotated[
        bool, typer.Option("--what-if", help="Show recall against minutes; set nothing.")
    ] = False,
    as_json: JsonOption = False,
    learner_name: LearnerOption = None,
) -> None:
    """Show or set goals. The options given replace the deck's goal; "none" removes a budget or weekdays.

    \b
    flashmt goal Spanish --recall 95% --new-per-day 15
    flashmt goal Spanish --minutes 15 --what-if
    flashmt goal Biology --exam 2030-03-14 --minutes 20
    flashmt goal --budget 30 --weekdays sat=50%,sun=0
    """
    goal = Goal(_parse_fraction(recall), _parse_count(new_per_day), _parse_number(minutes), _parse_date(exam))
    has_goal_options = goal != Goal()
    new_goal = goal if clear or has_goal_options else None
    if deck is None and (new_goal or what_if):
        raise FlashmtError("A goal requires the DECK argument. `flashmt decks` lists the decks.")
    if clear and has_goal_options:
        raise FlashmtError("--clear cannot be combined with --recall, --minutes, --exam or --new-per-day.")
    if what_if and (budget or weekdays):
        raise FlashmtError("--what-if cannot be combined with --budget or --weekdays. Set them separately.")
    with open_collection_and_learner(context, learner_name) as (_, learner):
        if deck is not None and what_if:
            _print_what_if(learner, deck, new_goal, as_json)
            return
        with learner.goals.begin_transaction():
            if budget is not None:
                learner.goals.budget = _parse_number(budget)
            if weekdays is not None:
                learner.goals.weekdays = _parse_weekday_weights(weekdays)
            if deck is not None:
                learner.goals.get_goal(deck)  # Raises for an unknown deck, which rolls back.
                if new_goal:
                    learner.goals.set_goal(deck, new_goal)
        learner.schedule.plan()
        if deck is None:
            _print_all_goals(learner, as_json)
        else:
            _print_deck_goal(learner, deck, as_json)


def _print_all_goals(learner: Learner, as_json: bool) -> None:
    goals = learner.goals
    configs = [deck.deck_config for deck in learner.decks() if deck.deck_config.is_studied]
    exams = learner.schedule.forecast_exams()
    if as_json:
        shares = [serialize_budget_share(share) for share in goals.sharing().shares] if goals.budget else None
        decks = [_serialize_deck_goal(learner, config.deck_name) for config in configs]
        print_json(
            {
                "budget": goals.budget,
                "weekdays": goals.weekdays,
                "decks": decks,
                "shares": shares,
                "exams": [serialize_exam_forecast(exam) for exam in exams],
            }
        )
        return
    # List the decks that have their own goal, or all studied decks if none has.
    configs_with_goal = [config for config in configs if config.goal_deck_id == config.deck_id]
    exam_statuses = {exam.deck: f"expect {exam.status_text}" for exam in exams}
    rows = []
    for config in configs_with_goal or configs:
        progress = goals.get_progress(config.deck_name)
        rows.append(
            (
                config.deck_name,
                progress.goal_description,
                exam_statuses.get(config.deck_name, progress.status_text),
            )
        )
    if rows:
        print_table(("Deck", "Goal", "Status"), rows, left_aligned_count=3)
    else:
        print("There are no decks to study yet. `flashmt import FILE` adds one.")
    _print_drop_notices(exams)
    if goals.budget:
        print(f"At most {goals.budget:g} minutes a day over all decks.")
    reduced_weekdays = [
        f"{name.title()} {weight:.0%}" if weight else f"{name.title()} off"
        for name, weight in zip(_WEEKDAY_NAMES, goals.weekdays, strict=True)
        if weight < 1
    ]
    if reduced_weekdays:
        print(", ".join(reduced_weekdays) + ".")
    if goals.budget:
        _print_budget_allocation(learner)


def _print_drop_notices(exams: list[ExamForecast]) -> None:
    for exam in exams:
        if exam.drop:
            print(exam.drop.notice)


def _print_budget_allocation(learner: Learner) -> None:
    allocation = learner.goals.sharing()
    if len(allocation.shares) > 1:
        rows = (
            (share.deck, f"{share.minutes:.1f}", f"{share.new_per_day:.1f}") for share in allocation.shares
        )
        print()
        print_table(("In the coming week", "Minutes a day", "New a day"), rows)
    if allocation.warning:
        print(allocation.warning)


def _print_deck_goal(learner: Learner, deck: str, as_json: bool) -> None:
    deck_goal = _serialize_deck_goal(learner, deck)
    preview = learner.goals.preview(deck)
    if as_json:
        print_json(deck_goal | {"expected": serialize_goal_preview(preview)})
    else:
        print(f"{deck_goal['deck']}: {deck_goal['description']}.\n{preview.summary}")
        _print_drop_notices(learner.schedule.forecast_exams(deck))
        if learner.goals.budget and (warning := learner.goals.sharing().warning):
            print(warning)


def _print_what_if(learner: Learner, deck: str, goal: Goal | None, as_json: bool) -> None:
    """Print the trade-off between minutes and recall, marking `goal`, or the current goal if None."""
    curve = learner.goals.what_if(deck, goal)
    preview = curve.marked
    if as_json:
        points = [serialize_tradeoff_point(point) for point in curve.points]
        print_json({"expected": serialize_goal_preview(preview), "points": points})
        return
    print(preview.summary)
    if (recall := preview.recall_estimate) is None:
        return
    stride = len(curve.points) // _MAX_WHAT_IF_POINT_COUNT + 1
    rows_by_minute = {
        round(minutes): (minutes, Estimate(*recall), "") for minutes, *recall in curve.points[::stride]
    }
    rows_by_minute[round(preview.minutes)] = (preview.minutes, recall, "← this goal" if goal else "← now")
    rows = (
        (f"{minutes:.1f}", f"{estimate.mean:.1%}", estimate.format_percent_range(), marker)
        for minutes, estimate, marker in sorted(rows_by_minute.values())
    )
    print()
    headers = ("Minutes a day", "At the exam" if curve.is_exam else "Recall", "Likely", "")
    print_table(headers, rows, left_aligned_count=0)


def _serialize_deck_goal(learner: Learner, deck: str) -> dict[str, object]:
    config = learner.choices.get_deck_config(deck)
    return {
        "deck": config.deck_name,
        **serialize_goal(config.goal),
        "description": learner.goals.get_progress(deck).goal_description,
    }


def _parse_number(text: str | None) -> float | None:
    """Parse a number with a decimal point or a decimal comma. Return None for None and "none"."""
    if text is None or text.strip().lower() == "none":
        return None
    # "1,000" is ambiguous, so it is left as it is and rejected.
    has_thousands_separator = text[-4:-3] == ","
    try:
        return float(text if has_thousands_separator else text.replace(",", ".", 1))
    except ValueError:
        raise FlashmtError(f"{text!r} is not a number.") from None


def _parse_count(text: str | None) -> Any:
    """Parse an integer. A fractional value is returned as a float, which goal validation rejects."""
    number = _parse_number(text)
    return int(number) if number is not None and number.is_integer() else number


def _parse_fraction(text: str | None) -> float | None:
    """Parse a fraction or a percentage: "0.95", "95" and "95%" all give 0.95."""
    number = _parse_number(text and text.strip().removesuffix("%"))
    if text and number and (number > 1 or "%" in text):
        return round(number / 100, 6)
    return number


def _parse_date(text: str | None) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text.strip())
    except ValueError:
        raise FlashmtError(f"--exam {text!r} is not a date. Use YYYY-MM-DD, such as 2030-03-14.") from None


def _parse_weekday_weights(text: str) -> list[float]:
    """Parse text such as "sat=50%,sun=0" to seven weights, Monday first. Omitted days have weight 1."""
    weights = [1.0] * len(_WEEKDAY_NAMES)
    if text.strip().lower() == "none":
        return weights
    for entry in text.lower().split(","):
        prefix, _, weight_text = map(str.strip, entry.partition("="))
        matching_indices = [index for index, name in enumerate(_WEEKDAY_NAMES) if name.startswith(prefix)]
        if len(matching_indices) != 1 or not weight_text:
            raise FlashmtError(
                f"--weekdays entry {entry!r} is not a weekday with a weight, such as sat=50% or sun=0."
            )
        weights[matching_indices[0]] = 0.0 if weight_text == "off" else _parse_fraction(weight_text) or 0.0
    return weights
