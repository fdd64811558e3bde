"""The parts of a search's SQL statement."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from flashmt.store.database import encode_json_array

type JoinedTable = Literal["note", "progress"]


class Condition(NamedTuple):
    """An SQL condition on `card` and `tables`. NULL counts as false."""

    sql: str
    tables: frozenset[JoinedTable] = frozenset()
    selective_tables: frozenset[JoinedTable] = frozenset()
    """The tables of which it is expected to match few rows. It is false for a card without a row there."""


def build_condition(sql: str, table: JoinedTable, *, is_selective: bool = False) -> Condition:
    """Return a condition that needs a join with `table`."""
    tables = frozenset([table])
    return Condition(sql, tables, tables if is_selective else frozenset())


class StatementParameters:
    """Collects the parameter values of one statement."""

    def __init__(self) -> None:
        self.values: list[object] = []

    def bind_value(self, value: object) -> str:
        """Return the placeholder for `value`."""
        self.values.append(value)
        return f"?{len(self.values)}"

    def bind_list(self, values: Iterable[object]) -> str:
        """Return the right operand of `IN` for `values`."""
        return f"(SELECT value FROM json_each({self.bind_value(encode_json_array(values))}))"
