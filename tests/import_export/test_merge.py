"""Merging a changed file with edits that were made in the collection."""

import pytest

from tests.support.devices import sync_until_converged
from tests.support.imports import get_card, get_note_counts, get_note_fields

TABLE = "front,back,example\nperro,dog,Mi perro.\ngato,cat,Tu gato.\nsol,sun,El sol.\n"


def select_columns(text, indices):
    """Return the columns `indices` of `text`. Index 3 is a further column."""
    rows = [line.split(",") for line in text.splitlines()]
    cells = ([*row, "notes" if row[0] == "front" else f"See {row[0]}."] for row in rows)
    return "".join(",".join(row[index] for index in indices) + "\n" for row in cells)


@pytest.mark.parametrize("has_header", [True, False])
@pytest.mark.parametrize("indices", [(0, 1, 2, 3), (0, 3, 1, 2), (0, 1), (0, 2, 1)])
def test_reimport_keeps_edited_back_when_columns_change(
    import_text, collection, learner, indices, has_header
):
    text = TABLE if has_header else TABLE.partition("\n")[2]
    import_text(text)
    card = get_card(learner, "gato")
    collection.notes.edit(card.note_id, {"back" if has_header else "Column 2": "tomcat"})
    assert import_text(select_columns(text, indices)).notes == 0
    assert learner.card(card.id).rendered_card.answer == "tomcat"
    assert len(get_note_fields(collection, card.note_id)) == len(indices)
    import_text(select_columns(text, indices).replace("Tu gato", "Su gato"))
    assert learner.card(card.id).rendered_card.answer == "tomcat"


def test_reimport_merges_cells_across_several_versions(import_text, collection, learner):
    import_text(TABLE)
    note_id = get_card(learner, "gato").note_id
    collection.notes.edit(note_id, {"front": "el gato"})
    import_text(TABLE.replace("Tu gato", "Su gato"))
    collection.notes.edit(note_id, {"example": "Mine."})
    summary = import_text("example,back,front\nSu gato.,a cat,gato\nMi perro.,dog,perro\nEl sol.,sun,sol\n")
    assert get_note_fields(collection, note_id) == {"front": "el gato", "back": "a cat", "example": "Mine."}
    assert not summary.remarks


def test_reimport_keeps_edited_cell_when_its_column_is_removed(import_text, collection, learner):
    import_text(TABLE)
    card = get_card(learner, "gato")
    collection.notes.edit(card.note_id, {"example": "Mine."})
    import_text(select_columns(TABLE, (0, 1)))
    assert get_note_counts(import_text(select_columns(TABLE, (0, 1)))) == (0, 0, 3)
    assert [card.back for card in learner.cards()] == ["dog", "cat\nMine.", "sun"]


def test_reimport_keeps_later_edit_when_file_matched_earlier_edit(import_text, collection, learner):
    import_text(TABLE)
    card = get_card(learner, "gato")
    collection.notes.edit(card.note_id, {"back": "tomcat"})
    assert get_note_counts(import_text(TABLE.replace("cat", "tomcat"))) == (0, 0, 3)
    collection.notes.edit(card.note_id, {"back": "male cat"})
    import_text(TABLE.replace("cat", "tomcat"))
    assert learner.card(card.id).rendered_card.answer == "male cat"


def test_reimport_merges_tags(import_text, collection, learner):
    import_text("front,back,tags\ngato,cat,a b c\n")
    note_id = get_card(learner, "gato").note_id
    collection.notes.edit(note_id, tags=["b", "c", "mine"])
    import_text("front,back,tags\ngato,cat,a b d\n")
    assert collection.notes.get(note_id).tags == ("b", "mine", "d")


def test_reimport_keeps_direction_when_column_is_added(import_text, learner):
    import_text(TABLE, front="back", back="front")
    import_text(select_columns(TABLE, (0, 1, 2, 3)) + "mar,sea,El mar.,x\n")
    assert [card.front for card in learner.cards()] == ["dog", "cat", "sun", "sea"]


def test_import_keeps_field_mapping_of_other_notes(import_text, collection, learner):
    import_text("front,back\nperro,dog\n")
    collection.notes.set_field_mapping(get_card(learner, "perro").id, ["back"], ["front"])
    import_text("front,back\nchat,cat\n", deck="French")
    assert [card.front for card in learner.cards()] == ["dog", "chat"]


def test_add_keeps_field_mapping_of_built_in_type(collection, learner):
    (card_id,) = collection.notes.add("words", "perro", "dog").card_ids
    collection.notes.set_field_mapping(card_id, ["Back"], ["Front"])
    collection.notes.add("words", "gato", "cat")
    assert learner.card(card_id).front == "dog"


def test_reimport_keeps_edit_from_other_device(create_device, tmp_path):
    first, second = create_device(), create_device()
    (path := tmp_path / "words.csv").write_text(TABLE)
    first.collection.import_file(path)
    note_id = get_card(first.learner, "gato").note_id
    first.collection.notes.edit(note_id, {"back": "tomcat"})
    for device, example in (second, "Su gato."), (first, "Un gato."), (second, "El gato."):
        for syncing_device in first, second, first:
            syncing_device.run_sync(tmp_path / "target")
        path.write_text(select_columns(TABLE, (0, 2, 3, 1)).replace("Tu gato.", example))
        device.collection.import_file(path)
    sync_until_converged(first, second)
    expected_fields = {"front": "gato", "example": "El gato.", "notes": "See gato.", "back": "tomcat"}
    assert get_note_fields(first.collection, note_id) == expected_fields


def test_reimport_merges_package_with_later_local_edit(collection, learner, create_anki_collection):
    anki = create_anki_collection()
    anki.add_note("gato", "cta")
    anki.collection.db.execute("UPDATE notes SET mod = 1000")
    collection.import_file(anki.export_package("old.apkg"))
    collection.notes.edit(get_card(learner, "gato").note_id, {"Front": "el gato"})
    anki.collection.db.execute("UPDATE notes SET flds = ?, mod = 2000", "gato\x1fcat")
    collection.import_file(anki.export_package("new.apkg"))
    assert [(card.front, card.back) for card in learner.cards()] == [("el gato", "cat")]
