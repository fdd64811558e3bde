"""The `flashmt stats` command."""

import math
from datetime import date

import typer

from flashmt.cli.common import (
    JsonOption,
    LearnerOption,
    open_collection_and_learner,
    print_json,
    print_table,
    show_progress_bar,
    truncate_table_cell,
)
from flashmt.cli.serializers import serialize_statistics, serialize_vocabulary_size
lazy from flashmt.study.statistics import LearnerStatistics
lazy from flashmt.study.vocabulary import VocabularySize

_DAY_COUNT_BY_PERIOD = {"Today": 1, "7 days": 7, "30 days": 30, "All time": math.inf}


def run_stats_command(
    context: typer.Context, as_json: JsonOption = False, learner_name: LearnerOption = None
) -> None:
    """Show how much you studied and remember, your vocabulary size and your hardest cards."""
    with open_collection_and_learner(context, learner_name) as (_, learner):
        statistics = learner.stats()
        with show_progress_bar() as report:
            sizes = statistics.estimate_vocabulary(report)
        if as_json:
            print_json(
                serialize_statistics(statistics) | {"vocabulary": [*map(serialize_vocabulary_size, sizes)]}
            )
        elif statistics.days:
            _print_statistics(statistics, learner.today)
            for size in sizes:
                _print_vocabulary_size(size)
        else:
            print("Nothing has been studied yet. `flashmt study` begins.")


def _print_statistics(statistics: LearnerStatistics, today: date) -> None:
    print(
        f"You remember about {statistics.remembered_now:,.0f} "
        f"of the {statistics.begun:,} cards you have begun."
    )
    print(f"Days of study in a row: {statistics.streak}\n")
    period_rows = []
    for label, day_count in _DAY_COUNT_BY_PERIOD.items():
        days = [day for day in statistics.days if (today - day.date).days < day_count]
        answer_count = sum(day.answer_count for day in days)
        pass_count = sum(day.pass_count for day in days)
        pass_rate = f"{pass_count / answer_count:.0%}" if answer_count else None
        minutes = sum(day.minutes for day in days)
        period_rows.append((label, len(days), f"{answer_count:,}", pass_rate, f"{minutes:,.0f}"))
    print_table(("", "Days", "Answers", "Passed", "Minutes"), period_rows)
    if statistics.hardest:
        card_rows = (
            (truncate_table_cell(card.front), truncate_table_cell(card.rendered_card.answer), card.lapses)
            for card in statistics.hardest
        )
        print()
        print_table(("Hardest cards", "", "Forgotten"), card_rows, left_aligned_count=2)
    if statistics.confusions:
        pair_rows = ((*map(truncate_table_cell, pair.words), pair.count) for pair in statistics.confusions)
        print()
        print_table(("Confused words", "", "Times"), pair_rows, left_aligned_count=2)
        print("`flashmt study --confused` drills them.")


def _print_vocabulary_size(size: VocabularySize) -> None:
    print(f"\n{size}.\n")
    rows = (
        (band.label, f"{band.known.mean / band.word_count:.0%}", band.known.format_count())
        for band in size.bands
    )
    print_table(("Frequency rank", "Known", "Words (90% interval)"), rows)
