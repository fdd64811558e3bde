"""Score the placement test on a CSV file of real learners' ratings, with the columns learner, word and known.

    python -m benchmarks.placement RATINGS --language es [--models DIR] [--classmates 8]

Each learner takes the test on a shuffled deck of all words. The score is the log loss of `known_probability`
on the words that were not asked. DIR has the leave-one-out priors of `models/build_knowledge.py --to DIR`.
With --classmates N, the first N learners answer every card once, and the fit runs before each test.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import flashmt
from flashmt.inference.knowledge_prior import BUNDLED_KNOWLEDGE_PRIOR_PATH, load_bundled_knowledge_prior


def create_collection(directory, words, language, classmate_word_sets):
    """Create a collection with the deck "words", and with the first answers of the classmates."""
    path = directory.with_suffix(".csv")
    pd.DataFrame({"front": words, "back": [f"meaning {index}" for index in range(len(words))]}).to_csv(
        path, index=False
    )
    with flashmt.open(directory) as collection:
        collection.import_file(path, deck="words", language=language)
        for index, known_words in enumerate(classmate_word_sets):
            classmate = collection.learner(f"classmate{index}")
            for card in list(classmate.cards()):
                classmate.answer(card, 4 if card.front in known_words else 1)


def score_learner(collection, known_words):
    """Run one learner's test, and return its scores."""
    learner = collection.learner("tested")
    placement = learner.placement("words")
    placement.prepare()
    start_time = time.process_time()
    while card := placement.next_card():
        placement.answer(card, known=card.front in known_words)
    probe_seconds = (time.process_time() - start_time) / placement.answered_count
    cards = list(learner.cards("is:new"))
    predicted = np.array([card.known_probability for card in cards])
    is_known = np.array([card.front in known_words for card in cards])
    estimate, word_count = placement.estimate_known_words()
    return {
        "log loss": -np.log(np.where(is_known, predicted, 1 - predicted)).mean(),
        "constant": -np.log(np.where(is_known, is_known.mean(), 1 - is_known.mean())).mean(),
        "fraction error": abs(predicted.mean() - is_known.mean()),
        "interval width": (estimate.high - estimate.low) / word_count,
        "covered": estimate.low <= len(known_words) <= estimate.high,
        "ms per probe": 1000 * probe_seconds,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("ratings", type=Path, help="the CSV file, which may be compressed")
    parser.add_argument("--language", required=True, help="the BCP 47 tag of the words")
    parser.add_argument("--models", type=Path, help="the directory with a model file for each learner")
    parser.add_argument("--classmates", type=int, default=0, help="the number of learners who answer first")
    parser.add_argument("--seed", type=int, default=1, help="the seed of the deck's order")
    arguments = parser.parse_args()
    ratings = pd.read_csv(arguments.ratings, keep_default_na=False, dtype={"word": str})
    words = ratings.word.drop_duplicates().sample(frac=1, random_state=arguments.seed).tolist()
    known_sets = [(name, set(rows.word[rows.known == 1])) for name, rows in ratings.groupby("learner")]
    scores = {}
    with tempfile.TemporaryDirectory() as directory:
        template = Path(directory, "template")
        classmate_word_sets = [known_words for _, known_words in known_sets[: arguments.classmates]]
        create_collection(template, words, arguments.language, classmate_word_sets)
        for name, known_words in known_sets[arguments.classmates :]:
            path = arguments.models / f"{name}.json" if arguments.models else BUNDLED_KNOWLEDGE_PRIOR_PATH
            prior = load_bundled_knowledge_prior(path)
            with (
                patch("flashmt.scheduler.word_catalog.load_bundled_knowledge_prior", return_value=prior),
                patch("flashmt.scheduler.knowledge_fitting.load_bundled_knowledge_prior", return_value=prior),
                flashmt.open(shutil.copytree(template, Path(directory, f"learner {name}"))) as collection,
            ):
                if arguments.classmates:
                    collection.fit()
                scores[name] = score_learner(collection, known_words)
    table = pd.DataFrame(scores, dtype=float).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
