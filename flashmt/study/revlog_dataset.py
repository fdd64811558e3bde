"""Conversion of review logs in the FSRS optimizer's CSV format to a `ReviewDataset`."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from flashmt.formats.revlog_reader import REQUIRED_REVLOG_COLUMNS, read_revlog_csv
from flashmt.inference.dataset import ReviewDataset
from flashmt.memory.arrays import IntArray
from flashmt.memory.review_log import ReviewLog
from flashmt.timing import compute_study_timestamp

_REVLOG_ROLLOVER_HOUR = 4


class RevlogDataset(NamedTuple):
    """The contents of one or more revlog files."""

    dataset: ReviewDataset
    """The reviews, sorted by file and then by time."""
    dataset_row_indices: IntArray
    """Shape (rows,). For each input row, its index in `dataset.reviews`."""
    has_learner_column: bool


def load_revlog_dataset(*paths: Path) -> RevlogDataset:
    """Read the revlog files at `paths`. Learners, items and decks are never shared between files."""
    table = pd.concat(
        [read_revlog_csv(path).assign(file=file_index) for file_index, path in enumerate(paths)],
        ignore_index=True,
    )
    has_learner_column = "learner" in table
    table = table.reindex(columns=[*REQUIRED_REVLOG_COLUMNS, "review_duration", "learner", "deck_id", "file"])
    table = table.sort_values(["file", "review_time"], kind="stable")
    card_indices = _assign_group_indices(table, "learner", "card_id")
    learner_indices = _assign_group_indices(table, "learner")
    item_indices = _assign_group_indices(table, "card_id")
    deck_indices = _assign_group_indices(table, "deck_id")
    days = [
        compute_study_timestamp(time_ms, _REVLOG_ROLLOVER_HOUR).day
        for time_ms in table.review_time.astype("int64")
    ]
    reviews = ReviewLog.from_columns(
        card_indices, table.review_time, days, table.review_rating, table.review_duration / 1000
    )
    _, first_card_rows = np.unique(card_indices, return_index=True)
    _, first_item_rows = np.unique(item_indices, return_index=True)
    dataset = ReviewDataset(
        reviews,
        learner_indices[first_card_rows],
        item_indices[first_card_rows],
        deck_indices[first_item_rows],
    )
    return RevlogDataset(dataset, np.argsort(table.index.to_numpy()), has_learner_column)


def _assign_group_indices(table: pd.DataFrame, *columns: str) -> IntArray:
    """Return each row's index among the distinct values of its file and `columns`, by first occurrence."""
    return np.asarray(table.groupby(["file", *columns], sort=False, dropna=False).ngroup())
