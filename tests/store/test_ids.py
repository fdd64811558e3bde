import sys

from flashmt.store.ids import derive_id


def test_derive_id_returns_unused_id_when_collisions_exceed_recursion_limit():
    # The test builds the chain of collisions itself, because calling `derive_id` for each is quadratic.
    used_ids = set()
    row_id = derive_id("note", "same")
    for _ in range(sys.getrecursionlimit() + 100):
        used_ids.add(row_id)
        row_id = derive_id(row_id)
    assert row_id not in used_ids
    assert derive_id("note", "same", used_ids=used_ids) == row_id
