"""Compare flashmt's predictions with other models' on a directory of review logs (*.csv or *.csv.gz).

    python -m benchmarks.forecast LOGS               with the bundled prior
    python -m benchmarks.forecast LOGS --models DIR  with the held-out priors of `models/build.py --folds`

A study day starts at 04:00 in the system's time zone, which TZ sets. A model's gain is its reduction of mean
log loss from the constant baseline, divided by FSRS-6's reduction.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.forecast_peers import predict_dash, predict_half_life_regression
from flashmt.inference.baselines import predict_constant_baseline, predict_fsrs_baseline
from flashmt.inference.distributions import BUNDLED_PRIOR_PATH, load_bundled_prior
from flashmt.inference.metrics import assign_folds, compute_calibration_bins, compute_prediction_metrics
from flashmt.study.evaluation import predict_review_log
from flashmt.study.revlog_dataset import load_revlog_dataset


def build_prediction_table(path, prior):
    """Build a table with one row per scored answer of the log at `path`, and one column per model."""
    revlog = load_revlog_dataset(path)
    reviews = revlog.dataset.reviews
    columns = {
        "fold": assign_folds(reviews),
        "is_passed": reviews.is_passed,
        "flashmt": predict_review_log(revlog, prior),
        "FSRS-6": predict_fsrs_baseline(reviews),
        "DASH": predict_dash(revlog.dataset),
        "HLR": predict_half_life_regression(revlog.dataset),
        "constant": predict_constant_baseline(reviews),
    }
    return pd.DataFrame(columns)[reviews.is_scored].assign(log=path.name)


def compute_metric_by_log(predictions, metric_name):
    """Build a table of one field of `PredictionMetrics`, with one row per log and one column per model."""
    model_names = predictions.columns.drop(["fold", "is_passed", "log"])
    scores = {
        log_name: [
            getattr(compute_prediction_metrics(rows[name].to_numpy(), rows.is_passed.to_numpy()), metric_name)
            for name in model_names
        ]
        for log_name, rows in predictions.groupby("log")
    }
    return pd.DataFrame(scores, model_names, dtype=float).T


def print_report(predictions):
    """Print the log loss of each log, a summary of each model, and flashmt's calibration."""
    warm_predictions = predictions[predictions.fold > 0]
    cold_start_predictions = predictions[predictions.fold == 0]
    losses = compute_metric_by_log(warm_predictions, "log_loss")
    mean_losses = losses.mean()
    summary = {
        "log loss": mean_losses,
        "gain": (mean_losses.constant - mean_losses) / (mean_losses.constant - mean_losses["FSRS-6"]),
        "logs better than FSRS-6": losses.lt(losses["FSRS-6"], axis=0).sum(),
        "AUC": compute_metric_by_log(warm_predictions, "auc").mean(),
        "cold-start log loss": compute_metric_by_log(cold_start_predictions, "log_loss").mean(),
    }
    bins = pd.DataFrame(
        compute_calibration_bins(predictions.flashmt.to_numpy(), predictions.is_passed.to_numpy())
    )
    for table in losses, pd.DataFrame(summary), bins:
        print(table.round(4).to_string(), end="\n\n")
    max_error = np.abs(bins.forecast - bins.outcome).max()
    print(f"flashmt's largest calibration error in a decile is {100 * max_error:.1f} points.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("logs", type=Path, help="the directory of review logs")
    parser.add_argument("--models", type=Path, help="the directory with a model file NAME.json for each log")
    arguments = parser.parse_args()
    paths = sorted([*arguments.logs.glob("*.csv"), *arguments.logs.glob("*.csv.gz")])
    if not paths:
        parser.error(f"there is no *.csv or *.csv.gz in {arguments.logs}")
    tables = []
    for path in paths:
        model_path = arguments.models / f"{path.name}.json" if arguments.models else BUNDLED_PRIOR_PATH
        tables.append(build_prediction_table(path, load_bundled_prior(model_path)))
    print_report(pd.concat(tables))


if __name__ == "__main__":
    main()
