"""The `flashmt evaluate` and `flashmt fit` commands."""

import math
import sys
from pathlib import Path
from typing import Annotated

import typer

import flashmt
from flashmt.cli.common import (
    JsonOption,
    LearnerOption,
    open_collection_and_learner,
    print_json,
    print_table,
    show_progress_bar,
)
from flashmt.cli.serializers import serialize_evaluation, serialize_fit, serialize_fit_status
from flashmt.errors import FlashmtError
from flashmt.text import pluralize
lazy from flashmt.study.evaluation import Evaluation, evaluate_review_log
lazy from flashmt.study.fitting import CollectionFit

_PREDICTIONS_CSV_HEADER = "review_time,recall\n"
_PLOT_WIDTH = 46


def run_evaluate_command(
    context: typer.Context,
    log: Annotated[Path | None, typer.Argument(help="A review log. Default: your own history.")] = None,
    predictions_path: Annotated[
        Path | None,
        typer.Option("--predictions", metavar="OUT", help="Write each row's forecast to this CSV file."),
    ] = None,
    as_json: JsonOption = False,
    learner_name: LearnerOption = None,
) -> None:
    """Replay a history, and see how well recall was forecast each morning.

    \b
    flashmt evaluate
    flashmt evaluate revlog.csv --predictions forecasts.csv
    """
    if predictions_path and predictions_path.is_file() and not _is_predictions_file(predictions_path):
        raise FlashmtError(
            f"--predictions {predictions_path} exists and is not a predictions file. Use another path."
        )
    with show_progress_bar() as report:
        if log:
            evaluation = evaluate_review_log(log, report)
        else:
            with open_collection_and_learner(context, learner_name) as (_, learner):
                evaluation = learner.evaluate(report)
    if predictions_path:
        _write_predictions(predictions_path, evaluation)
    if as_json:
        print_json(serialize_evaluation(evaluation))
    elif evaluation.answer_count:
        _print_scores(evaluation)
        _print_calibration(evaluation)
    else:
        print("There is nothing to score yet: too few cards have been answered again on a later day.")


def _write_predictions(path: Path, evaluation: Evaluation) -> None:
    lines = [_PREDICTIONS_CSV_HEADER]
    for time_ms, recall in zip(evaluation.review_times.tolist(), evaluation.recall.tolist(), strict=True):
        recall_text = "" if math.isnan(recall) else f"{recall:.6g}"
        lines.append(f"{time_ms},{recall_text}\n")
    path.write_text("".join(lines))


def _is_predictions_file(path: Path) -> bool:
    """Return whether `path` is empty or starts with the predictions header, and so may be overwritten."""
    with path.open(errors="replace") as file:
        return file.read(len(_PREDICTIONS_CSV_HEADER)) in ("", _PREDICTIONS_CSV_HEADER)


def _print_scores(evaluation: Evaluation) -> None:
    print(
        f"Scored {evaluation.answer_count:,} answers: "
        "each card's first on a later day, without the earliest sixth.\n"
    )
    rows = (
        (name, f"{score.log_loss:.4f}", None if score.auc is None else f"{score.auc:.3f}")
        for name, score in evaluation.scores.items()
    )
    print_table(("", "Log loss", "AUC"), rows)
    print("\nA lower log loss is better, and a higher AUC.")
    if "FSRS-6" not in evaluation.scores:
        print("To compare with Anki's FSRS-6, install flashmt with its extra [fsrs].")


def _print_calibration(evaluation: Evaluation) -> None:
    """Print a reliability diagram with one row for each calibration bin."""
    bins = evaluation.calibration
    min_probability = min(min(row.forecast, row.outcome) for row in bins)
    axis_min = min(math.floor(10 * min_probability) / 10, 0.9)
    print("\nEach tenth of the forecasts (|) against what was recalled (○, or ● where they meet):\n")
    rows = (
        (
            _plot_calibration_bin(row.forecast, row.outcome, axis_min),
            f"{row.forecast:.1%}",
            f"{row.outcome:.1%}",
        )
        for row in bins
    )
    print_table((f"{axis_min:<{_PLOT_WIDTH - 4}.0%}100%", "Forecast", "Recalled"), rows)


def _plot_calibration_bin(forecast: float, outcome: float, axis_min: float) -> str:
    """Return a line that marks `forecast` and `outcome` on an axis from `axis_min` to 1."""

    def compute_column(probability: float) -> int:
        return round((probability - axis_min) / (1 - axis_min) * (_PLOT_WIDTH - 1))

    forecast_column = compute_column(forecast)
    outcome_column = compute_column(outcome)
    characters = ["·"] * _PLOT_WIDTH
    characters[forecast_column] = "|"
    characters[outcome_column] = "●" if outcome_column == forecast_column else "○"
    return "".join(characters)


def run_fit_command(
    nuts: Annotated[
        bool, typer.Option("--nuts", help="Sample with NUTS, to check the usual fit. Far slower.")
    ] = False,
    seed: Annotated[
        int, typer.Option("--seed", min=0, help="For --nuts. The usual fit draws nothing at random.")
    ] = 0,
    status_only: Annotated[bool, typer.Option("--status", help="Only say how the last fit ended.")] = False,
    learner_name: LearnerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn each word's difficulty and each learner's decay rate from everybody's answers.

    The app does this by itself, in the background, when enough is new.

    \b
    flashmt fit
    flashmt fit --status
    """
    with flashmt.open() as collection:
        status = collection.fits.status()
        if status_only:
            if as_json:
                print_json(serialize_fit_status(status))
            elif status.is_running:
                print("A fit is running.")
            else:
                print(status.message or "Nothing has been fitted yet.")
            return
        if status.has_failed and not status.is_running:
            print(status.message, file=sys.stderr)
        with show_progress_bar() as report:
            fit = collection.fit(seed=seed, nuts=nuts, report=report)
    if as_json:
        print_json(serialize_fit(fit))
    else:
        _print_fit_result(fit)


def _print_fit_result(fit: CollectionFit) -> None:
    if fit.first_answer_count:
        print(f"Fitted the words already known to {pluralize(fit.first_answer_count, 'first answer')}.")
    if not fit.answer_count:
        subject = "Forgetting cannot be fitted" if fit.first_answer_count else "There is nothing to fit"
        print(f"{subject} yet: no card has been answered again on a later day.")
        return
    print(f"Fitted {fit.answer_count:,} answers on {fit.item_count:,} words.\n")
    print_table(
        ("learner", "answers", "decay rate", "90% interval", "new word after a week"),
        (
            (
                row.name,
                f"{row.answer_count:,}",
                f"{row.decay_rate:.3f}",
                f"{row.decay_rate_low:.3f} to {row.decay_rate_high:.3f}",
                f"{row.one_week_recall:.0%}",
            )
            for row in sorted(fit.learners, key=lambda row: -row.decay_rate)
        ),
    )
    print("\nA higher decay rate forgets faster. The last column is the chance of recall after one Good.")
    if fit.outlier_names:
        print(f"Left out, since their answers look like chance: {', '.join(fit.outlier_names)}.")
