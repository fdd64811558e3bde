"""The Typer application: command registration, and the conversion of exceptions to error messages."""

import io
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Annotated
lazy from importlib.metadata import version as get_package_version

import typer

from flashmt.cli.add import run_add_command, run_types_command
from flashmt.cli.arguments import expand_path_arguments
from flashmt.cli.cards import run_cards_command
from flashmt.cli.check import run_check_command
from flashmt.cli.classroom import class_app
from flashmt.cli.common import LearnerOption
from flashmt.cli.coverage import run_coverage_command
from flashmt.cli.decks import run_decks_command
from flashmt.cli.deletions import run_deleted_command, run_undelete_command
from flashmt.cli.dictionaries import dictionary_app, run_generate_command, run_lookup_command
from flashmt.cli.due import run_due_command
from flashmt.cli.gender import run_gender_command
from flashmt.cli.goals import run_goal_command
from flashmt.cli.import_export import run_export_command, run_import_command
from flashmt.cli.mining import run_mine_command
from flashmt.cli.model import run_evaluate_command, run_fit_command
from flashmt.cli.options import run_options_command
from flashmt.cli.restore import run_restore_command
from flashmt.cli.schedule import run_schedule_command
from flashmt.cli.stats import run_stats_command
from flashmt.cli.streams import escape_standard_streams
from flashmt.cli.study import launch_tui, run_study_command
from flashmt.cli.sync import run_sync_command
from flashmt.config import get_data_directory
from flashmt.errors import FlashmtError
lazy from flashmt.crash_log import write_crash_log
lazy from flashmt.study.maintenance import diagnose_collection

app = typer.Typer(
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_COMMANDS: Mapping[str, Callable[..., None]] = frozendict(
    {
        "import": run_import_command,
        "mine": run_mine_command,
        "study": run_study_command,
        "export": run_export_command,
        "due": run_due_command,
        "add": run_add_command,
        "lookup": run_lookup_command,
        "generate": run_generate_command,
        "goal": run_goal_command,
        "schedule": run_schedule_command,
        "coverage": run_coverage_command,
        "stats": run_stats_command,
        "fit": run_fit_command,
        "evaluate": run_evaluate_command,
        "check": run_check_command,
        "restore": run_restore_command,
        "cards": run_cards_command,
        "types": run_types_command,
        "decks": run_decks_command,
        "gender": run_gender_command,
        "options": run_options_command,
        "deleted": run_deleted_command,
        "undelete": run_undelete_command,
        "sync": run_sync_command,
    }
)
for command_name, run_command in _COMMANDS.items():
    app.command(command_name)(expand_path_arguments(run_command))
app.add_typer(dictionary_app, name="dictionary")
app.add_typer(class_app, name="class")


@app.callback(invoke_without_command=True)
def handle_root_options(
    context: typer.Context,
    learner_name: LearnerOption = None,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Flashcards that learn how you forget and plan each review. Without a command, opens the app."""
    if show_version:
        print(f"flashmt {get_package_version('flashmt')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        launch_tui(context)


def main() -> None:
    """Run the command in `sys.argv`. On an error, print one line and exit with status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # Cards can contain any script.
    with escape_standard_streams():
        _run_app()


def _run_app() -> None:
    try:
        app(prog_name="flashmt", windows_expand_args=False)
    except FlashmtError as error:
        _exit_with_error(str(error))
    except Exception as error:
        if isinstance(error, OSError) and error.errno is not None:  # A failed system call, not a bug.
            _exit_with_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        _exit_with_error(_report_unexpected_error(error))


def _report_unexpected_error(error: Exception) -> str:
    """Log the traceback of `error` and return a one-line message with the path of the log file."""
    log_path = write_crash_log(error)
    log_message = f"The traceback is in {log_path}" if log_path else "The log file could not be written."
    # The diagnosis imports and runs the storage layer, so it can fail for the same reason as the command.
    with suppress(Exception):
        if corruption := diagnose_collection(get_data_directory()):
            return f"{' '.join(str(corruption).splitlines())} {log_message}"
    return f"Unexpected {type(error).__name__}. If it recurs, run `flashmt check`. {log_message}"


def _exit_with_error(message: str) -> None:
    print(f"flashmt: {message}", file=sys.stderr)
    sys.exit(1)
