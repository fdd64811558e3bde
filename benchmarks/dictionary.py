"""Measures indexing a dictionary, lookup, and generating a deck: `python -m benchmarks.dictionary [FILE]`."""

import random
import resource
import statistics
import sys
import tempfile
import time

import wordfreq

import flashmt

DEFAULT_PATH = "/usr/share/dictd/freedict-deu-eng.index"
LOOKUP_COUNT = 1000
GENERATED_WORD_COUNT = 5000


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, flashmt.open(directory) as collection:
        dictionaries = collection.dictionaries
        start = time.process_time()
        info = dictionaries.add(sys.argv[1] if len(sys.argv) > 1 else DEFAULT_PATH)
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        print(f"index: {info.headword_count:,} words, {time.process_time() - start:.1f} s, {peak_mb:.0f} MB")

        words = random.Random(0).sample(wordfreq.top_n_list(info.language, 10_000), LOOKUP_COUNT)
        dictionaries.look_up(wordfreq.top_n_list(info.language, 1)[0], info.language)  # Loads the word lists.
        durations_ms = []
        for word in words:
            start = time.process_time()
            dictionaries.look_up(word, info.language)
            durations_ms.append(1000 * (time.process_time() - start))
        percentiles = statistics.quantiles(durations_ms, n=100)
        print(f"lookup: median {percentiles[49]:.1f} ms, 99th percentile {percentiles[98]:.1f} ms")

        start = time.process_time()
        summary = dictionaries.generate_deck(info.language, GENERATED_WORD_COUNT)
        print(f"generate: {summary.notes:,} notes, {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    main()
