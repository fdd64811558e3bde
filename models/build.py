"""Fit the population posterior on directories of review logs (*.csv or *.csv.gz).

    python models/build.py LOGS...                     writes models/population.json
    python models/build.py LOGS... --folds 4 --to DIR  writes DIR/NAME.json for each log, fitted without it

Each log has the weight of one learner, also if it has a `learner` column.
A study day starts at 04:00 in the system's time zone, which TZ sets.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from flashmt.inference.distributions import BUNDLED_PRIOR_PATH, PopulationPrior
from flashmt.inference.fit import fit_model
from flashmt.inference.population_dataset import build_population_dataset
from flashmt.memory.parameters import PARAMETER_SPECS
from flashmt.study.revlog_dataset import load_revlog_dataset


def fit_population(sources):
    """Fit the datasets `sources`. Return the population posterior, and the text of its model file."""
    dataset = build_population_dataset(sources)
    posterior = fit_model(dataset, PopulationPrior.build_weakly_informative())
    data_summary = {
        "logs": len(sources),
        "learners": sum(source.learner_count for source in sources),
        "reviews": len(dataset.reviews),
        "scored": int(dataset.reviews.is_scored.sum()),
        "left_out": int(posterior.is_outlier.sum()),
    }
    print(data_summary | posterior.diagnostics)
    document = {"data": data_summary, "diagnostics": posterior.diagnostics, **posterior.prior.to_dict()}
    return posterior.prior, format_model_file(document)


def format_model_file(document):
    """Format `document` as JSON, with one line per top-level key."""
    # Six significant digits keep the file small and reproducible across machines.
    rounded = json.loads(json.dumps(document), parse_float=lambda text: float(f"{float(text):.6g}"))
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in rounded.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def print_parameter_table(prior):
    """Print the Markdown table of models/README.md."""
    print("| parameter | meaning | prior | population mean | scale between learners |\n|---|---|---|---|---|")
    sds = np.sqrt(np.diag(prior.covariance))
    rows = zip(PARAMETER_SPECS.items(), prior.mean, sds, prior.learner_scale, strict=True)
    for (name, spec), mean, sd, learner_scale in rows:
        cells = [
            f"`{name}`",
            spec.description,
            f"{spec.prior_mean:g} ± {spec.prior_sd:g}",
            f"{mean:.2f} ± {sd:.2f}",
            f"{learner_scale:.2f}" if spec.is_per_learner else "none",
        ]
        print("|", " | ".join(cells), "|")


def write_held_out_models(source_by_path, fold_count, output_directory):
    """Write one model file for each log, fitted on the logs of the other folds."""
    output_directory.mkdir(parents=True, exist_ok=True)
    for fold in range(fold_count):
        held_out_paths = list(source_by_path)[fold::fold_count]
        _, text = fit_population(
            [source for path, source in source_by_path.items() if path not in held_out_paths]
        )
        for path in held_out_paths:
            (output_directory / f"{path.name}.json").write_text(text)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("logs", type=Path, nargs="+", help="the directories of review logs")
    parser.add_argument("--folds", type=int, help="the number of cross-validation folds over the logs")
    parser.add_argument("--to", type=Path, help="the output directory for --folds")
    arguments = parser.parse_args()
    paths = []
    for directory in arguments.logs:
        if not (directory_paths := sorted([*directory.glob("*.csv"), *directory.glob("*.csv.gz")])):
            parser.error(f"there is no *.csv or *.csv.gz in {directory}")
        paths += directory_paths
    if bool(arguments.folds) != bool(arguments.to):
        parser.error("--folds and --to must be given together")
    if arguments.folds is not None and not 2 <= arguments.folds <= len(paths):
        parser.error(f"--folds must be between 2 and the number of logs, {len(paths)}; got {arguments.folds}")
    source_by_path = {path: load_revlog_dataset(path).dataset for path in paths}
    if arguments.folds:
        write_held_out_models(source_by_path, arguments.folds, arguments.to)
    else:
        prior, text = fit_population(list(source_by_path.values()))
        BUNDLED_PRIOR_PATH.write_text(text)
        print_parameter_table(prior)


if __name__ == "__main__":
    main()
