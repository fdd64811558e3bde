"""Fit the population posterior of prior knowledge on a CSV file with the columns learner, word and known.

python models/build_knowledge.py RATINGS --language es                writes models/knowledge.json
python models/build_knowledge.py RATINGS --language es --to DIR       writes DIR/LEARNER.json for each
                                                                      learner, fitted without them
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from build import format_model_file

from flashmt.inference.knowledge_fit import fit_knowledge_model
from flashmt.inference.knowledge_model import FirstAnswerDataset
from flashmt.inference.knowledge_prior import BUNDLED_KNOWLEDGE_PRIOR_PATH, KnowledgePrior
from flashmt.memory.knowledge import KNOWLEDGE_COEFFICIENT_SPECS
from flashmt.scheduler.word_features import compute_word_records, convert_records_to_matrix


def load_dataset(path, language):
    """Load the ratings at `path`. Return the dataset, and the learners' names by index."""
    ratings = pd.read_csv(path, keep_default_na=False, dtype={"word": str})
    item_index, words = pd.factorize(ratings.word)
    learner_index, learner_names = pd.factorize(ratings.learner)
    features = convert_records_to_matrix(compute_word_records(words, [""] * len(words), language), False)
    is_known = ratings.known.to_numpy() == 1
    return FirstAnswerDataset(learner_index, item_index, features[item_index], is_known), learner_names


def fit_population(dataset):
    """Return the population posterior of `dataset`, and the text of its model file."""
    weak_prior = KnowledgePrior.build_weakly_informative()
    fit, diagnostics = fit_knowledge_model(dataset, weak_prior)
    # A feature that is 0 throughout keeps its prior, without the variance that a fit adds for a cohort.
    is_unobserved = ~dataset.features.any(axis=0)
    fit.prior.covariance[is_unobserved] = weak_prior.covariance[is_unobserved]
    fit.prior.covariance[:, is_unobserved] = weak_prior.covariance[:, is_unobserved]
    data_summary = {
        "learners": len(np.unique(dataset.learner_index)),
        "words": len(fit.item_keys),
        "answers": len(dataset.is_known),
    }
    print(data_summary | diagnostics)
    return fit.prior, format_model_file(
        {"data": data_summary, "diagnostics": diagnostics, **fit.prior.to_dict()}
    )


def print_coefficient_table(prior):
    """Print the Markdown table of models/README.md."""
    print("| term | meaning | prior | population mean | scale between learners |\n|---|---|---|---|---|")
    sds = np.sqrt(np.diag(prior.covariance))
    rows = zip(KNOWLEDGE_COEFFICIENT_SPECS.items(), prior.mean, sds, prior.learner_scale, strict=True)
    for (name, spec), mean, sd, scale in rows:
        prior_text = f"{spec.prior_mean:g} ± {spec.prior_sd:g}"
        print(f"| `{name}` | {spec.description} | {prior_text} | {mean:.2f} ± {sd:.2f} | {scale:.2f} |")
    print(f"\nThe scale of the item effects is {prior.item_scale:.2f}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("ratings", type=Path, help="the CSV file, which may be compressed")
    parser.add_argument("--language", required=True, help="the BCP 47 tag of the words")
    parser.add_argument("--to", type=Path, help="the output directory for the leave-one-out models")
    arguments = parser.parse_args()
    dataset, learner_names = load_dataset(arguments.ratings, arguments.language)
    if not arguments.to:
        prior, text = fit_population(dataset)
        BUNDLED_KNOWLEDGE_PRIOR_PATH.write_text(text)
        print_coefficient_table(prior)
        return
    arguments.to.mkdir(parents=True, exist_ok=True)
    for index, name in enumerate(learner_names):
        is_included = dataset.learner_index != index
        _, text = fit_population(FirstAnswerDataset._make(column[is_included] for column in dataset))
        (arguments.to / f"{name}.json").write_text(text)


if __name__ == "__main__":
    main()
