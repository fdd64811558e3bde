"""The `flashmt coverage` command."""

from typing import Annotated

import typer

from flashmt.cli.common import JsonOption, LearnerOption, open_collection_and_learner, print_json, print_table
lazy from flashmt.study.learner import Learner
lazy from flashmt.study.reading import CoverageForecast, format_coverage, format_coverage_range


def run_coverage_command(
    context: typer.Context,
    deck: Annotated[str | None, typer.Argument(help="Default: list every deck that has a text.")] = None,
    day_count: Annotated[
        int | None,
        typer.Option("--days", metavar="N", help="How far to look ahead. Default: to the exam, or 8 weeks."),
    ] = None,
    as_json: JsonOption = False,
    learner_name: LearnerOption = None,
) -> None:
    """Show how much of a deck's text you understand, and the minutes that 95% and 98% would take."""
    if deck is None and day_count is not None:
        raise typer.BadParameter("It needs a deck.", param_hint="--days")
    with open_collection_and_learner(context, learner_name) as (_, learner):
        if deck is None:
            _print_deck_coverages(learner, as_json)
            return
        forecast = learner.reading.forecast_coverage(deck, day_count)
    if as_json:
        print_json(_serialize_forecast(forecast))
        return
    print(f"{forecast.summary}\n")
    rows = (
        (day, format_coverage(coverage.mean), format_coverage_range(coverage))
        for day, coverage in forecast.weeks
    )
    print_table(("Day", "Coverage", "Likely range"), rows)


def _print_deck_coverages(learner: Learner, as_json: bool) -> None:
    coverages = {deck: learner.reading.get_coverage(deck) for deck in learner.reading.list_weighted_decks()}
    rows = [(deck, coverage) for deck, coverage in coverages.items() if coverage is not None]
    if as_json:
        print_json([{"deck": deck, "coverage": coverage} for deck, coverage in rows])
    elif rows:
        print_table(("Deck", "Coverage"), ((deck, format_coverage(coverage)) for deck, coverage in rows))
    else:
        print("No deck has occurrence counts. `flashmt mine FILE` makes one from a text.")


def _serialize_forecast(forecast: CoverageForecast) -> dict[str, object]:
    return {
        "deck": forecast.deck,
        "coverage": forecast.coverage,
        "tested": forecast.is_tested,
        "words": forecast.word_count,
        "occurrences": forecast.occurrence_count,
        "days": [{"day": day, "coverage": coverage._asdict()} for day, coverage in forecast.days],
        "targets": [target._asdict() for target in forecast.targets],
    }
