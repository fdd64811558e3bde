import random

import pytest

from flashmt.study.evaluation import evaluate_review_log

START_MS = 1_700_000_000_000
MILLISECONDS_PER_DAY = 86_400_000


def generate_synthetic_revlog(card_count=300, day_count=90, seed=0):
    """Return revlog CSV text from a power-law learner, a model that is neither flashmt's nor FSRS.

    It draws only from `random.Random.random`, whose sequence is the same in every Python version.
    """
    rng = random.Random(seed)
    lines = ["card_id,review_time,review_rating,review_duration"]
    for card_id in range(1, card_count + 1):
        day = card_id // 10
        decay_exponent = 0.1 + 0.5 * rng.random()
        stability_days = 2.0
        rating = 3
        while day < day_count:
            lines.append(f"{card_id},{START_MS + day * MILLISECONDS_PER_DAY + card_id},{rating},5000")
            interval_days = 1 + int(stability_days * rng.random())
            passed = rng.random() < (1 + interval_days / stability_days) ** -decay_exponent
            stability_days = 1.5 * stability_days + interval_days if passed else max(2.0, stability_days / 2)
            rating = 3 if passed else 1
            day += interval_days
    return "\n".join(lines) + "\n"


def test_log_loss_matches_pinned_value_on_synthetic_log(tmp_path):
    log_path = tmp_path / "revlog.csv"
    log_path.write_text(generate_synthetic_revlog())
    evaluation = evaluate_review_log(log_path)
    # The log loss changes only with the memory model or the bundled prior.
    assert evaluation.answer_count == 1761
    assert evaluation.scores["flashmt"].log_loss == pytest.approx(0.401480, abs=1e-5)
    assert evaluation.scores["flashmt"].log_loss < evaluation.scores["FSRS-6"].log_loss


@pytest.mark.parametrize("log_name", ["learner-03", "learner-05", "learner-16"])
def test_log_loss_is_below_fsrs_on_public_logs(public_data_directory, log_name):
    scores = evaluate_review_log(public_data_directory / "revlogs" / f"{log_name}.csv.gz").scores
    assert scores["flashmt"].log_loss < scores["FSRS-6"].log_loss
    assert scores["FSRS-6"].log_loss < scores["pass rate so far"].log_loss
