"""`flashmt evaluate`. The tests of `flashmt fit` are in tests/study/test_fitting.py, with their fixture."""

import csv
import gzip
import json
from typing import NamedTuple

import numpy as np
import pytest

from tests.support.parametric_curve_learner import ParametricCurveLearner

HEADER = ["card_id", "review_time", "review_rating", "review_duration"]
START_MS = 1_700_000_000_000
MILLISECONDS_PER_DAY = 86_400_000


class RevlogRow(NamedTuple):
    card_id: int
    time_ms: int
    rating: int
    duration_ms: int = 5000


@pytest.fixture(scope="module")
def rows():
    simulated_learner = ParametricCurveLearner("power", initial_stability_days=0.5)
    reviews, _ = simulated_learner.simulate_reviews(day_count=20, new_per_day=6)
    times = START_MS + reviews.time + np.arange(len(reviews))
    return [RevlogRow(*values) for values in np.column_stack([reviews.card, times, reviews.rating]).tolist()]


def format_csv(rows, header=HEADER, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header, *rows])


@pytest.fixture
def log_path(tmp_path, rows):
    path = tmp_path / "log.csv"
    path.write_text(format_csv(rows))
    return path


@pytest.fixture
def predict_recall(run_cli, tmp_path):
    """A function that evaluates a log with the given content and returns the predicted recall by row."""

    def run_evaluation(content, filename="log.csv"):
        input_path = tmp_path / filename
        output_path = tmp_path / "predictions.csv"
        input_path.write_bytes(content.encode() if isinstance(content, str) else content)
        result = run_cli("evaluate", input_path, "--predictions", output_path)
        assert result.returncode == 0, result.stderr
        output_rows = csv.DictReader(output_path.read_text().splitlines())
        return np.array([float(row["recall"] or "nan") for row in output_rows])

    return run_evaluation


def test_evaluate_predicts_all_rows_except_first_reviews(predict_recall, rows, data_directory):
    recall = predict_recall(format_csv(rows))
    _, first_row_indices = np.unique([row.card_id for row in rows], return_index=True)
    assert len(recall) == len(rows)
    assert np.flatnonzero(np.isnan(recall)).tolist() == sorted(first_row_indices)
    assert 0 < np.nanmin(recall) < np.nanmax(recall) < 1
    assert not data_directory.exists()


def test_predictions_depend_only_on_earlier_days(predict_recall, rows):
    cutoff_ms = START_MS + 12 * MILLISECONDS_PER_DAY
    earlier_indices = [index for index, row in enumerate(rows) if row.time_ms < cutoff_ms]
    probe_indices = [
        index for index, row in enumerate(rows) if 0 <= row.time_ms - cutoff_ms < MILLISECONDS_PER_DAY
    ][::2]
    altered_rows = [
        rows[index]._replace(rating=4 if rows[index].rating == 1 else 1, duration_ms=31_000)
        for index in probe_indices
    ]
    full_recall = predict_recall(format_csv(rows))
    truncated_recall = predict_recall(format_csv([rows[index] for index in earlier_indices] + altered_rows))
    assert np.isfinite(full_recall[probe_indices]).sum() > 3
    np.testing.assert_allclose(truncated_recall, full_recall[earlier_indices + probe_indices], atol=1e-5)


@pytest.mark.parametrize(
    ("filename", "serialize_rows"),
    [
        ("log.csv", lambda rows: format_csv(rows, separator=";").replace("\n", "\r\n").encode("utf-8-sig")),
        ("log.tsv", lambda rows: format_csv(rows, [*map(str.upper, HEADER)], "\t").encode("utf-16")),
        (
            "log.csv",
            lambda rows: "My reviews\n\n" + format_csv(rows, separator=", ").replace("\n", "\n,,,\n", 3),
        ),
        ("log.csv.gz", lambda rows: gzip.compress(format_csv(rows).encode())),
    ],
    ids=["semicolons-bom", "tabs-utf16", "title-blank-rows", "gzip"],
)
def test_predictions_are_independent_of_file_dialect(predict_recall, rows, filename, serialize_rows):
    np.testing.assert_array_equal(
        predict_recall(serialize_rows(rows), filename), predict_recall(format_csv(rows))
    )


def test_predictions_keep_input_row_order(predict_recall, rows):
    np.testing.assert_array_equal(
        predict_recall(format_csv(rows[::-1]))[::-1], predict_recall(format_csv(rows))
    )


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("", "needs a header"),
        (format_csv([]), "no rows"),
        (format_csv([[1, START_MS]], HEADER[:2]), "needs one column review_rating"),
        (format_csv([[1, START_MS, 3, 1], [1, START_MS, 5, 1]]), "review_rating on line 3 is '5'"),
        (format_csv([[1, START_MS // 1000, 3, 1]]), "not milliseconds since 1970"),
        (format_csv([["", START_MS, 3, 1]]), "card_id on line 2"),
        (format_csv([[1, START_MS, 3, "13.588"]]), "review_duration on line 2"),
        (format_csv([[1, START_MS, 3, 1, 7]]), "line 2"),
    ],
)
def test_evaluate_rejects_invalid_log(run_cli, tmp_path, content, expected_message):
    (tmp_path / "log.csv").write_text(content)
    result = run_cli("evaluate", tmp_path / "log.csv", "--predictions", tmp_path / "predictions.csv")
    assert result.returncode == 1
    assert expected_message in result.stderr
    assert not (tmp_path / "predictions.csv").exists()


def test_predictions_do_not_overwrite_input_log(run_cli, log_path, rows):
    assert run_cli("evaluate", log_path, "--predictions", log_path).returncode == 1
    assert log_path.read_text() == format_csv(rows)


def test_evaluate_prints_baselines_and_calibration(run_cli, log_path):
    evaluation = json.loads(run_cli("evaluate", log_path, "--json").stdout)
    scores = evaluation["scores"]
    assert scores["flashmt"]["log_loss"] < scores["FSRS-6"]["log_loss"]
    assert sum(row["answers"] for row in evaluation["calibration"]) == evaluation["answers"]
    output = run_cli("evaluate", log_path).stdout
    for score in scores.values():
        assert f"{score['log_loss']:.4f}" in output
    assert output.count("%\n") == 10


def test_evaluate_suggests_extra_when_fsrs_is_missing(run_cli, log_path, monkeypatch):
    monkeypatch.setattr("flashmt.inference.baselines.find_spec", lambda name: None)
    assert "[fsrs]" in run_cli("evaluate", log_path).stdout


def test_evaluate_reads_own_history_without_log_argument(run_cli, learner, clock, word_ids):
    assert "nothing to score yet" in run_cli("evaluate").stdout
    learner.schedule.defer_planning()
    for _ in range(3):
        for card_id in word_ids:
            learner.answer(learner.card(card_id), 3)
        clock.advance_time(days=2)
    high_water_marks = learner.context.db.get_high_water_marks()
    assert "Scored 20 answers" in run_cli("evaluate").stdout
    assert learner.context.db.get_high_water_marks() == high_water_marks


@pytest.mark.slow
def test_predictions_are_lower_for_items_that_other_learners_failed(predict_recall):
    rng = np.random.default_rng(0)
    rows = []
    for learner_index in range(6):
        for day in range(2):
            for item_index in range(20):
                passed = day == 0 or rng.random() < (0.15 if item_index < 10 else 0.95)
                time_ms = START_MS + (2 * learner_index + day) * MILLISECONDS_PER_DAY + item_index
                rows.append([learner_index, item_index, time_ms, 3 if passed else 1])
    recall = predict_recall(format_csv(rows, ["learner", *HEADER[:3]]))
    first_learner_recall = recall[20:40]
    last_learner_recall = recall[-20:]
    assert np.ptp(first_learner_recall) == 0
    assert last_learner_recall[:10].mean() < last_learner_recall[10:].mean() - 0.15
