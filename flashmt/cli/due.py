"""The `flashmt due` command."""

import typer

from flashmt.cli.common import JsonOption, LearnerOption, get_learner_option, print_json
from flashmt.config import get_data_directory, resolve_learner_name
from flashmt.text import pluralize
lazy from flashmt.study.due import get_due_summary


def run_due_command(
    context: typer.Context, as_json: JsonOption = False, learner_name: LearnerOption = None
) -> None:
    """Print today's work in one line, quickly enough for a shell prompt.

    It prints nothing when the day is done, so cron sends mail only when there is work.
    """
    data_directory = get_data_directory()
    learner_name = resolve_learner_name(data_directory, get_learner_option(context, learner_name))
    summary = get_due_summary(data_directory, learner_name)
    if as_json:
        print_json({"cards": summary.card_count, "minutes": round(summary.minutes, 1)})
    elif summary.card_count:
        print(f"{pluralize(summary.card_count, 'card')}, {max(1, round(summary.minutes))} min")
