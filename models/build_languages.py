"""Rebuild `languages.npy`, the keys of each language's most frequent words, from wordfreq."""

import numpy as np
import wordfreq

from flashmt.language.detection import WORD_KEYS_PATH, compute_word_key
from flashmt.language.frequency import FREQUENCY_LANGUAGES

WORDS_PER_LANGUAGE = 12_000


def main() -> None:
    """Write the sorted keys to `WORD_KEYS_PATH`."""
    keys = [
        compute_word_key(word) | language_index
        for language_index, code in enumerate(FREQUENCY_LANGUAGES)
        for word in wordfreq.top_n_list(code, WORDS_PER_LANGUAGE, "small")
    ]
    np.save(WORD_KEYS_PATH, np.unique(np.array(keys, "<u4")))


if __name__ == "__main__":
    main()
