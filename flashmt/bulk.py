"""Columnar reads and writes, which cost far less in Python than one call for each row."""

import gc
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np

_ROWS_PER_STATEMENT = 128  # A statement opens the table, its indexes and its parent tables once.
_ROWS_PER_BATCH = 64 * _ROWS_PER_STATEMENT


def build_records_from_rows[Record: tuple[Any, ...]](
    record_type: type[Record], rows: Iterable[Iterable[object]]
) -> list[Record]:
    """Return a named tuple of `record_type` for each row, without the Python call of `_make`.

    Each row must have a value for every field; this is not checked.
    """
    return list(map(tuple.__new__, repeat(record_type), rows))


def build_records_from_columns[Record: tuple[Any, ...]](
    record_type: type[Record], *columns: Iterable[object]
) -> list[Record]:
    """Return named tuples from one column for each field, as many as the shortest column has values."""
    return build_records_from_rows(record_type, zip(*columns, strict=False))


def argsort_by_keys(major: np.ndarray, minor: np.ndarray) -> np.ndarray:
    """Return `np.lexsort((minor, major))`, where `major` holds small non-negative integers.

    Faster than `np.lexsort` if `minor` is nearly sorted.
    """
    minor_order = np.argsort(minor, kind="stable")
    ranks = np.sort(major[minor_order] * len(major) + np.arange(len(major))) % max(len(major), 1)
    return np.asarray(minor_order[ranks])


def find_indices(keys: np.ndarray, query_keys: np.ndarray) -> np.ndarray:
    """Return the index in `keys` of each element of `query_keys`, or -1 if it is absent.

    `keys` must not be empty.
    """
    order = np.argsort(keys)
    indices = order[np.searchsorted(keys[order], query_keys).clip(max=len(keys) - 1)]
    return np.where(keys[indices] == query_keys, indices, -1)


def select_integer_columns(
    connection: sqlite3.Connection, columns: Sequence[str], source: str, *values: object
) -> list[np.ndarray]:
    """Run `SELECT columns FROM source` with the parameters `values`, and return an array for each column.

    The row order is unspecified but equal in all arrays. No value may be NULL.
    """
    aggregates = ", ".join(f"group_concat({column})" for column in columns)
    row = connection.execute(f"SELECT {aggregates} FROM {source}", values).fetchone()
    return [np.fromstring(text or "", np.int64, sep=",") for text in row]


def insert_columns(
    connection: sqlite3.Connection,
    table: str,
    columns: Mapping[str, Any],
    *,
    on_conflict: str = "",
    null_if_zero: Collection[str] = (),
    report: Callable[[float], None] = lambda fraction: None,
) -> None:
    """Insert rows into `table`, sorted by the first column so that its index pages fill sequentially.

    Args:
        connection: A connection with an open transaction.
        table: The table name.
        columns: By column name, an array, list or tuple of values, or one value for all rows.
        on_conflict: The SQL after `ON CONFLICT`, if any.
        null_if_zero: The names of the columns in which 0 is stored as NULL.
        report: Called before each batch with the fraction of rows inserted.
    """
    key_name, *other_names = columns
    order = np.argsort(columns[key_name], kind="stable")
    if not len(order):
        return
    normalized = {key_name: np.asarray(columns[key_name])} | {
        name: _normalize_column(columns[name]) for name in other_names
    }
    varying = {name: column for name, column in normalized.items() if isinstance(column, np.ndarray)}
    constants = {name: value for name, value in normalized.items() if name not in varying}
    statement_key = table, tuple(constants), tuple(varying), tuple(null_if_zero), on_conflict
    column_count = len(varying)
    for start in range(0, len(order), _ROWS_PER_BATCH):
        report(start / len(order))
        row_indices = order[start : start + _ROWS_PER_BATCH]
        cells: list[object] = [None] * (len(row_indices) * column_count)
        for column_index, column in enumerate(varying.values()):
            cells[column_index::column_count] = column[row_indices].tolist()
        for offset in range(0, len(cells), _ROWS_PER_STATEMENT * column_count):
            values = cells[offset : offset + _ROWS_PER_STATEMENT * column_count]
            connection.execute(
                _build_insert_statement(*statement_key, len(values) // column_count),
                [*constants.values(), *values],
            )


def _normalize_column(column: object) -> object:
    """Return `column` as an array, or as a scalar if all its values are equal."""
    if not isinstance(column, list | tuple):
        return column
    if column[0] == column[-1] and column.count(column[0]) == len(column):
        return column[0]
    return np.fromiter(column, object, len(column))


@lru_cache(maxsize=32)
def _build_insert_statement(
    table: str,
    constants: tuple[str, ...],
    varying: tuple[str, ...],
    null_if_zero: tuple[str, ...],
    on_conflict: str,
    row_count: int,
) -> str:
    def format_placeholders(names: Sequence[str], placeholders: Iterable[str]) -> list[str]:
        return [
            f"nullif({placeholder}, 0)" if name in null_if_zero else placeholder
            for name, placeholder in zip(names, placeholders, strict=False)
        ]

    constant_placeholders = format_placeholders(
        constants, (f"?{index + 1}" for index in range(len(constants)))
    )
    row = f"({', '.join([*constant_placeholders, *format_placeholders(varying, repeat('?'))])})"
    conflict = on_conflict and f"ON CONFLICT {on_conflict}"
    column_names = ", ".join(constants + varying)
    return f"INSERT INTO {table} ({column_names}) VALUES {', '.join([row] * row_count)} {conflict}"


@contextmanager
def disable_garbage_collection() -> Iterator[None]:
    """Suspend the cyclic garbage collector, which would scan many acyclic rows repeatedly."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
