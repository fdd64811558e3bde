import sqlite3
from contextlib import closing

import numpy as np
import pytest

from flashmt.bulk import insert_columns, select_integer_columns


@pytest.mark.parametrize("row_count", [0, 1, 129, 8200])
def test_insert_columns_sorts_rows_and_select_reads_them_back(row_count):
    keys = np.random.default_rng(1).permutation(row_count) * 2**40 - 5
    texts = [f"'{key}?" for key in keys]
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE t (key, text, odd, same, absent)")
        columns = {"key": keys, "text": texts, "odd": keys % 3, "same": "x", "absent": [None] * row_count}
        insert_columns(db, "t", columns, null_if_zero=["odd"])
        expected = [(key, f"'{key}?", key % 3 or None, "x", None) for key in sorted(keys.tolist())]
        assert db.execute("SELECT * FROM t ORDER BY rowid").fetchall() == expected
        selected, doubled = select_integer_columns(db, ["key", "2 * key"], "t WHERE same = ?", "x")
    assert (sorted(selected), list(doubled)) == (sorted(keys), list(2 * selected))
