"""Measure how well chosen and random examples teach German articles to five kinds of simulated student.

python benchmarks/gender.py [--splits 20] [--deck-size 800] [--seed 0]

It needs scikit-learn, and Debian's dict-freedict-deu-eng for the nouns. Each split imports a random sample of
the most frequent nouns as a deck, and tests the students on the others.
"""

import argparse
import gzip
import re
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import wordfreq
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import flashmt
from flashmt.language.inflections import count_common_prefix

DICTIONARY_PATH = Path("/usr/share/dictd/freedict-deu-eng.dict.dz")
ENTRY_PATTERN = re.compile(r"^([A-ZÄÖÜ][a-zäöüß]{2,}) /[^/\n]*/ <(masc|fem|neut), n, sg>$", re.M)
ARTICLE_BY_GENDER = {"masc": "der", "fem": "die", "neut": "das"}
NOUN_COUNT = 2400
CHOSEN_COUNT = 40
RANDOM_COUNTS = 40, 160
RANDOM_DRAWS_PER_SPLIT = 5


def load_frequent_nouns():
    """Return the `NOUN_COUNT` most frequent nouns that have one gender, as (word, article).

    A noun that is also a lowercase headword, such as "das Aber", is omitted: its frequency is that word's.
    """
    dictionary_text = gzip.decompress(DICTIONARY_PATH.read_bytes()).decode()
    other_words = set(re.findall(r"^([a-zäöüß]+) /", dictionary_text, re.M))
    articles_by_word = defaultdict(set)
    for word, gender in ENTRY_PATTERN.findall(dictionary_text):
        if word.lower() not in other_words:
            articles_by_word[word].add(ARTICLE_BY_GENDER[gender])
    frequencies = wordfreq.get_frequency_dict("de")
    nouns = [(word, *articles) for word, articles in articles_by_word.items() if len(articles) == 1]
    return sorted(nouns, key=lambda noun: (-frequencies.get(noun[0].casefold(), 0), noun))[:NOUN_COUNT]


def list_endings(word):
    return [word.lower()[-length:] for length in range(1, min(len(word), 4) + 1)]


def predict_by_nearest_ending(examples, words):
    """Take the majority among the examples that share the longest ending, or else among all examples."""
    counts_by_ending = defaultdict(Counter)
    for word, article in examples:
        for start in range(len(word) + 1):
            counts_by_ending[word.lower()[start:]][article] += 1
    endings = (
        next(word[start:] for start in range(len(word) + 1) if word[start:] in counts_by_ending)
        for word in map(str.lower, words)
    )
    return [counts_by_ending[ending].most_common(1)[0][0] for ending in endings]


def predict_by_similarity(examples, words):
    """Let each example vote with 4 to the power of its shared ending's length."""
    reversed_examples = [(word.lower()[::-1], article) for word, article in examples]
    prior_votes = {
        article: count / len(examples) for article, count in Counter(dict(examples).values()).items()
    }
    predictions = []
    for word in words:
        reversed_word, votes = word.lower()[::-1], Counter(prior_votes)
        for example, article in reversed_examples:
            votes[article] += (
                4 ** count_common_prefix(example, reversed_word) if example[0] == word[-1] else 0
            )
        predictions.append(votes.most_common(1)[0][0])
    return predictions


def create_classifier_student(classifier):
    """Return a student that fits `classifier` to indicators of the last one to four letters."""

    def predict_articles(examples, words):
        model = make_pipeline(CountVectorizer(analyzer=list_endings), classifier)
        return model.fit(*zip(*examples, strict=True)).predict(words)

    return predict_articles


STUDENTS = {
    "similarity-weighted": predict_by_similarity,
    "nearest ending": predict_by_nearest_ending,
    "logistic regression": create_classifier_student(LogisticRegression()),
    "naive Bayes": create_classifier_student(MultinomialNB()),
    "decision tree": create_classifier_student(DecisionTreeClassifier(random_state=0)),
}


def select_examples(nouns):
    """Import `nouns` as a deck. Return the examples that the API selects, and its CPU seconds."""
    with tempfile.TemporaryDirectory() as data_directory, flashmt.open(data_directory) as collection:
        path = Path(data_directory) / "nouns.csv"
        rows = (f"{article} {word},meaning {index}\n" for index, (word, article) in enumerate(nouns))
        path.write_text("front,back\n" + "".join(rows), encoding="utf-8")
        collection.import_file(path, deck="Nouns", language="de")
        start_seconds = time.process_time()
        cards = collection.learner("learner").select_gender_examples("Nouns", CHOSEN_COUNT)
        return [tuple(card.front.split()[::-1]) for card in cards], time.process_time() - start_seconds


def compute_accuracies(examples, test_nouns):
    """Return each student's accuracy on `test_nouns` after seeing `examples`."""
    words, articles = zip(*test_nouns, strict=True)
    return [np.mean(np.array(predict(examples, words)) == articles) for predict in STUDENTS.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--deck-size", type=int, default=800)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    nouns = load_frequent_nouns()
    accuracies = defaultdict(list)
    selection_seconds = []
    for _ in range(arguments.splits):
        order = rng.permutation(len(nouns))
        deck_nouns, test_nouns = (
            [nouns[index] for index in indices] for indices in np.split(order, [arguments.deck_size])
        )
        for count in RANDOM_COUNTS:
            draws = (rng.permutation(len(deck_nouns))[:count] for _ in range(RANDOM_DRAWS_PER_SPLIT))
            results = [
                compute_accuracies([deck_nouns[index] for index in draw], test_nouns) for draw in draws
            ]
            accuracies[f"{count} random"].append(np.mean(results, axis=0))
        examples, seconds = select_examples(deck_nouns)
        accuracies[f"{CHOSEN_COUNT} chosen"].append(compute_accuracies(examples, test_nouns))
        selection_seconds.append(seconds)

    print("| examples |", " | ".join(STUDENTS), "|")
    for name, results in accuracies.items():
        print(f"| {name} |", " | ".join(f"{value:.3f}" for value in np.mean(results, axis=0)), "|")
    baseline = f"{RANDOM_COUNTS[-1]} random"
    gains = np.subtract(accuracies[f"{CHOSEN_COUNT} chosen"], accuracies[baseline])
    errors = gains.std(axis=0, ddof=1) / np.sqrt(len(gains))
    cells = (f"{gain:+.3f} ± {error:.3f}" for gain, error in zip(gains.mean(axis=0), errors, strict=True))
    print(f"| chosen less {baseline}, ± standard error |", " | ".join(cells), "|")
    print("| splits won |", " | ".join(f"{count} of {len(gains)}" for count in (gains >= 0).sum(axis=0)), "|")
    print(f"Median CPU time of a selection: {np.median(selection_seconds):.2f} s")


if __name__ == "__main__":
    main()
