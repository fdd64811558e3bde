"""Writer for review logs in the CSV format of the FSRS optimizer."""

import csv
from collections.abc import Mapping
from typing import IO

import numpy as np

from flashmt.progress import ProgressCallback

_BATCH_ROW_COUNT = 50_000


def write_revlog_csv(columns: Mapping[str, np.ndarray], file: IO[str], report: ProgressCallback) -> None:
    """Write integer `columns` of shape (review_count,), sorted by `review_time`. Leave negatives blank."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    order = np.argsort(columns["review_time"], kind="stable")
    for start in range(0, len(order), _BATCH_ROW_COUNT):
        report("Writing", start / len(order))
        row_indices = order[start : start + _BATCH_ROW_COUNT]
        cell_columns = [_convert_to_cells(column[row_indices]) for column in columns.values()]
        writer.writerows(zip(*cell_columns, strict=True))


def _convert_to_cells(values: np.ndarray) -> list[int | str]:
    cells: list[int | str] = values.tolist()
    for index in np.flatnonzero(values < 0).tolist():
        cells[index] = ""
    return cells
