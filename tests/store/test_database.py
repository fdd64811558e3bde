import subprocess
import sys

import pytest

from flashmt.errors import FlashmtError
from flashmt.store.decks import ensure_decks, list_decks
from flashmt.store.fits import delete_population, list_stored_populations, save_population

ADD_NOTES_SCRIPT = """
import sys
import flashmt

with flashmt.open() as collection:
    collection.notes.add("words", "front", "back")
    collection.notes.add("words", "The first {{c1::cloze}} note inserts a note type.")
print("sqlmodel" in sys.modules)
"""


@pytest.fixture
def db(learner):
    return learner.context.db


@pytest.mark.parametrize("bulk", [False, True])
def test_transaction_discards_writes_and_cached_values_with_rollback(db, bulk):
    initial_marks = db.get_high_water_marks()
    with db.transaction(rollback=True):
        ensure_decks(db, ["A::B"], bulk=bulk)
        assert len(db.memoize(list_decks)) == 2
    assert db.memoize(list_decks) == []
    assert db.get_high_water_marks() == initial_marks


def test_transaction_rejects_rollback_when_nested(db):
    with db.transaction(), pytest.raises(ValueError, match="nested"), db.transaction(rollback=True):
        pass


def test_orm_write_raises_user_error_for_undecodable_text(db):
    with pytest.raises(FlashmtError, match="not UTF-8"):
        ensure_decks(db, ["deck\udcff"])


def test_population_is_replaced_and_deleted_through_orm(db):
    save_population(db, 7, "first")
    save_population(db, 7, "second")
    assert list_stored_populations(db, 7) == ["second"]
    delete_population(db, 7)
    assert list_stored_populations(db, 7) == []


def test_add_note_does_not_import_sqlmodel_when_deck_exists(collection):
    collection.decks.create("words")
    result = subprocess.run(
        [sys.executable, "-c", ADD_NOTES_SCRIPT], capture_output=True, text=True, check=True
    )
    assert result.stdout.strip() == "False"
