"""The wire format."""

from sqlmodel import SQLModel

from flashmt.store.value_history import SYNCED_TABLES
from flashmt.sync.changeset import SYNCED_EVENT_COLUMNS

FORMAT_1_COLUMNS = {
    "learner": "deleted day_starts minutes weekdays",
    "medium": "deleted name digest",
    "deck": "deleted name description reverse",
    "subscription": "deleted chosen recall new_per_day minutes exam direction typed teach_first",
    "note_type": "deleted definition",
    "note": "deleted note_type_id fields tags search source guid key former_keys edited anki_id imported",
    "card": "deleted note_id ordinal deck_id position reverse anki_id",
    "event": "card_id sequence device kind time zone_offset day rating duration value forecast due model",
}


def test_synced_columns_extend_format_1_with_nullable_columns():
    """Targets and hubs store these columns, and rows of format 1 lack the later ones."""
    assert " ".join(SYNCED_EVENT_COLUMNS) == FORMAT_1_COLUMNS["event"]
    for name, table in SYNCED_TABLES.items():
        original_columns = FORMAT_1_COLUMNS[name].split()
        assert list(table.synced_columns[: len(original_columns)]) == original_columns
        for column in table.synced_columns[len(original_columns) :]:
            assert SQLModel.metadata.tables[name].c[column].nullable
