"""Induction of rules from endings to articles, by minimum description length."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from flashmt.language.inflections import count_common_prefix

MAX_ENDING_LENGTH = 6

_MIN_NOUNS_PER_RULE = 3
_MIN_RULE_ACCURACY = 2 / 3
_MAX_ENDING_COUNT = 100
_DIRICHLET_CONCENTRATION = 0.5
_RULE_COST_NATS = 1.0


class EndingRule(NamedTuple):
    """Nouns with `ending` take `article`, unless a longer ending applies."""

    ending: str
    article: str
    regular_count: int
    """The number of nouns that follow the rule, of the `noun_count` to which it applies."""
    noun_count: int


def encode_endings(words: Sequence[str]) -> NDArray[np.intp]:
    """Return an id for each ending length (rows, from 1) and word (columns). Equal endings share an id.

    An ending that is longer than its word has an id of its own.
    """
    id_by_ending: dict[str | tuple[int, int], int] = {}
    return np.array(
        [
            [
                id_by_ending.setdefault(
                    word[-length:] if length <= len(word) else (length, index), len(id_by_ending)
                )
                for index, word in enumerate(words)
            ]
            for length in range(1, MAX_ENDING_LENGTH + 1)
        ],
        dtype=np.intp,
    )


def induce_ending_rules(words: Sequence[str], articles: Sequence[str]) -> list[EndingRule | None]:
    """Return the rule that applies to each of the lowercase `words`, or None if its ending predicts nothing.

    A word whose entry in `articles` differs from that of its rule is an exception.
    """
    group_ids = _partition_by_ending(encode_endings(words), np.unique(articles, return_inverse=True)[1])
    indices_by_group = defaultdict(list)
    for index, group_id in enumerate(group_ids.tolist()):
        if group_id >= 0:
            indices_by_group[group_id].append(index)
    rules: list[EndingRule | None] = [None] * len(words)
    for indices in indices_by_group.values():
        [(article, regular_count)] = Counter(articles[index] for index in indices).most_common(1)
        if regular_count >= max(_MIN_NOUNS_PER_RULE, _MIN_RULE_ACCURACY * len(indices)):
            reversed_words = [words[index][::-1] for index in indices]
            ending = words[indices[0]][-count_common_prefix(min(reversed_words), max(reversed_words)) :]
            rule = EndingRule(ending, article, regular_count, len(indices))
            for index in indices:
                rules[index] = rule
    return rules


def _partition_by_ending(ending_ids: NDArray[np.intp], labels: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the id of each noun's longest selected ending, or -1.

    Each step selects the ending that most shortens the code of `labels`, until none saves its own cost.
    """
    label_count = int(labels.max()) + 1
    id_count = int(ending_ids.max()) + 1
    group_ids = np.full(len(labels), -1)
    group_lengths = np.zeros(len(labels), dtype=np.intp)
    lengths = np.arange(1, MAX_ENDING_LENGTH + 1)[:, None]

    def count_labels(ids: NDArray[np.intp], id_labels: NDArray[np.intp]) -> NDArray[np.intp]:
        counts = np.bincount(ids * label_count + id_labels, minlength=id_count * label_count)
        return counts.reshape(id_count, label_count)

    is_frequent = np.bincount(ending_ids.ravel())[ending_ids] >= _MIN_NOUNS_PER_RULE
    for _ in range(_MAX_ENDING_COUNT):
        rows, nouns = np.nonzero(is_frequent & (lengths > group_lengths))
        if not len(nouns):
            break
        candidate_ids = ending_ids[rows, nouns]
        ids = np.flatnonzero(np.bincount(candidate_ids))
        counts = count_labels(candidate_ids, labels[nouns])[ids]
        # All nouns that an ending would take are in one group, its parent.
        parent_id_by_ending = np.empty(id_count, dtype=np.intp)
        parent_id_by_ending[candidate_ids] = group_ids[nouns]
        parent_ids = parent_id_by_ending[ids]
        parent_counts = count_labels(group_ids[group_ids >= 0], labels[group_ids >= 0])[parent_ids]
        saved_lengths = np.where(
            parent_ids >= 0,
            _compute_code_length(parent_counts) - _compute_code_length((parent_counts - counts).clip(min=0)),
            counts.sum(axis=1) * math.log(label_count),
        )
        gains = saved_lengths - _compute_code_length(counts)
        best_index = gains.argmax()
        if gains[best_index] < _RULE_COST_NATS:
            break
        is_taken = candidate_ids == ids[best_index]
        group_ids[nouns[is_taken]] = ids[best_index]
        group_lengths[nouns[is_taken]] = rows[is_taken] + 1
    return group_ids


def _compute_code_length(counts: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return the negative log of the Dirichlet-categorical likelihood of each row of `counts`."""
    concentration = _DIRICHLET_CONCENTRATION
    total_concentration = concentration * counts.shape[1]
    return np.asarray(
        gammaln(counts.sum(axis=1) + total_concentration)
        - gammaln(total_concentration)
        - (gammaln(counts + concentration) - gammaln(concentration)).sum(axis=1)
    )
