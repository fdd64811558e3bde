"""Measure the fit's speed and accuracy on classes simulated from the model.

python -m benchmarks.fit collection --learners 30 --items 2000 --reviews 200000
python -m benchmarks.fit pool --learners 1000 --items 2000 --reviews 5000000
python -m benchmarks.fit coverage
python -m benchmarks.fit nuts
python -m benchmarks.fit spoilers
"""

import argparse
import json
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, date, datetime

import numpy as np

import flashmt
from flashmt.inference.distributions import load_bundled_prior
from flashmt.inference.fit import fit_model
from flashmt.store.events import IMPORT_DEVICE_ID, EventKind, EventRow, append_missing_events
from tests.support.synthetic_dataset import (
    MILLISECONDS_PER_DAY,
    OUTLIER_BEHAVIORS,
    add_outlier_learners,
    compare_posteriors,
    compute_inlier_log_loss,
    measure_interval_coverage,
    simulate_dataset,
)

REVIEWS_PER_CARD = 8
# Learners per class, items, and classes. Errors are correlated within a class, so many classes are needed.
COVERAGE_CASES = (3, 60, 40), (10, 100, 40), (30, 100, 40), (100, 40, 80)


def benchmark_collection_fit(arguments):
    """Time `Collection.fit` in a new process, from reading the log to rescheduling."""
    with (
        tempfile.TemporaryDirectory() as data_directory,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as executor,
    ):
        executor.submit(create_collection, data_directory, arguments).result()
        print(json.dumps(executor.submit(time_collection_fit, data_directory).result(), indent=2))


def benchmark_pooled_fit(arguments):
    """Time `fit_model` alone, as a class hub runs it."""
    dataset = simulate_class(arguments)
    start_time = time.perf_counter()
    start_cpu_time = time.process_time()
    posterior = fit_model(dataset, load_bundled_prior())
    print(json.dumps(posterior.diagnostics | measure_resource_usage(start_time, start_cpu_time), indent=2))


def benchmark_coverage(arguments):
    """Print the fraction of true values inside their 90% intervals."""
    for learner_count, item_count, class_count in COVERAGE_CASES:
        decay_coverage, difficulty_coverage = measure_interval_coverage(
            load_bundled_prior(),
            range(100, 100 + class_count),
            learner_count=learner_count,
            item_count=item_count,
            reviews_per_card=REVIEWS_PER_CARD,
        )
        print(
            f"{class_count} classes of {learner_count}, {item_count} items: "
            f"decay {decay_coverage:.1%}, difficulty {difficulty_coverage:.1%}"
        )


def benchmark_nuts(arguments):
    """Compare the variational fit with NUTS."""
    prior = load_bundled_prior()
    dataset = simulate_dataset(prior, learner_count=5, item_count=30, reviews_per_card=3, seed=100).dataset
    exact = fit_model(dataset, prior, nuts_seed=1)
    print(exact.diagnostics)
    for name, (mean_distance, sd_ratio) in compare_posteriors(fit_model(dataset, prior), exact).items():
        print(
            f"{name}: means {mean_distance:.2f} sd apart, intervals {sd_ratio:.2f} times as wide as by NUTS"
        )


def benchmark_outliers(arguments):
    """Print how outlier learners change the log loss of the other learners."""
    prior = load_bundled_prior()
    for seed in range(100, 103):
        dataset = simulate_dataset(
            prior, learner_count=30, item_count=100, reviews_per_card=REVIEWS_PER_CARD, seed=seed
        ).dataset
        baseline_loss = compute_inlier_log_loss(dataset, prior)
        changes = []
        for behavior in OUTLIER_BEHAVIORS:
            loss = compute_inlier_log_loss(add_outlier_learners(dataset, behavior), prior)
            changes.append(f"{behavior} {loss / baseline_loss - 1:+.2%}")
        print(f"log loss {baseline_loss:.4f}", *changes, sep=", ")


def measure_resource_usage(start_time, start_cpu_time):
    """Return the CPU time and the wall time since the given readings, and the peak memory of the process."""
    return {
        "CPU seconds": round(time.process_time() - start_cpu_time, 1),
        "seconds": round(time.perf_counter() - start_time, 1),
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def simulate_class(arguments):
    """Simulate a dataset of the size given on the command line."""
    return simulate_dataset(
        load_bundled_prior(),
        learner_count=arguments.learners,
        item_count=arguments.items,
        reviews_per_card=REVIEWS_PER_CARD,
        seed=1,
        card_count=arguments.reviews // REVIEWS_PER_CARD,
    ).dataset


def create_collection(data_directory, arguments):
    """Create a collection that holds a simulated class, whose last answers were yesterday."""
    dataset = simulate_class(arguments)
    reviews = dataset.reviews[dataset.reviews.row_indices_by_card]
    days = datetime.now(UTC).toordinal() - (reviews.day.max() + 1 - reviews.day)
    epoch_days = days - date(1970, 1, 1).toordinal()
    timestamps = epoch_days * MILLISECONDS_PER_DAY + MILLISECONDS_PER_DAY // 2 + reviews.review_index
    with flashmt.open(data_directory) as collection:
        contexts = [collection.learner(f"learner {index}").context for index in range(arguments.learners)]
        learner_ids = np.array([context.learner_id for context in contexts])
        db = contexts[0].db
        with db.transaction():
            notes = [
                collection.notes.add("words", f"w{index}", f"m{index}") for index in range(arguments.items)
            ]
            card_ids = np.array([note.card_ids[0] for note in notes])
            columns = (
                learner_ids[dataset.learner_index[reviews.card]],
                card_ids[dataset.item_index[reviews.card]],
                timestamps,
                days,
                reviews.rating,
                (reviews.seconds * 1000).astype(int),
            )
            append_missing_events(
                db, map(build_answer_event, *(column.tolist() for column in columns), strict=True)
            )


def build_answer_event(learner_id, card_id, timestamp, day, rating, duration_ms):
    """Build the event of an imported answer at `timestamp`, in epoch milliseconds."""
    return EventRow(
        learner_id=learner_id,
        card_id=card_id,
        sequence=timestamp,
        device=IMPORT_DEVICE_ID,
        kind=EventKind.ANSWER.value,
        time=timestamp,
        zone_offset=0,
        day=day,
        rating=rating,
        duration=duration_ms,
    )


def time_collection_fit(data_directory):
    """Fit the collection in `data_directory`, and return its diagnostics and resource usage."""
    start_cpu_time_by_step = {}
    start_time = time.perf_counter()
    start_cpu_time = time.process_time()
    with flashmt.open(data_directory) as collection:
        result = collection.fit(
            report=lambda step, fraction: start_cpu_time_by_step.setdefault(step, time.process_time())
        )
        step_seconds = np.diff([*start_cpu_time_by_step.values(), time.process_time()]).round(1).tolist()
    return {
        "scored answers": result.answer_count,
        **result.diagnostics,
        "CPU seconds by step": dict(zip(start_cpu_time_by_step, step_seconds, strict=True)),
        **measure_resource_usage(start_time, start_cpu_time),
    }


def main():
    benchmarks = {
        "collection": benchmark_collection_fit,
        "pool": benchmark_pooled_fit,
        "coverage": benchmark_coverage,
        "nuts": benchmark_nuts,
        "spoilers": benchmark_outliers,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("benchmark", choices=benchmarks)
    for name, default in ("learners", 30), ("items", 2000), ("reviews", 200_000):
        parser.add_argument(f"--{name}", type=int, default=default, help="the count, for collection and pool")
    arguments = parser.parse_args()
    benchmarks[arguments.benchmark](arguments)


if __name__ == "__main__":
    main()
