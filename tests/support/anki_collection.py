"""Real Anki collections, for creating packages and for importing the packages that flashmt writes."""

import pytest

anki = pytest.importorskip("anki.collection")


class AnkiTestCollection:
    """An empty Anki collection in `directory`, which must not exist."""

    def __init__(self, directory):
        directory.mkdir()
        self.directory = directory
        self.collection = anki.Collection(str(directory / "collection.anki2"))

    def add_note(self, *fields, note_type="Basic", deck="Words", tags=(), guid=None):
        """Add a note with `fields` as its first fields, and return it."""
        note = self.collection.new_note(self.collection.models.by_name(note_type))
        note.fields[: len(fields)] = fields
        note.tags = list(tags)
        note.guid = guid or note.guid
        self.collection.add_note(note, self.collection.decks.id(deck))
        return note

    def add_note_type(self, name, fields, *templates, cloze=False, css=""):
        """Add a note type. Each of `templates` is a (front, back) pair."""
        models = self.collection.models
        model = models.new(name) | {"type": int(cloze), "css": css}
        for field in fields:
            models.add_field(model, models.new_field(field))
        for number, (front, back) in enumerate(templates):
            models.add_template(
                model, models.new_template(f"Card {number + 1}") | {"qfmt": front, "afmt": back}
            )
        models.add(model)

    def add_revlog_rows(self, card_id, *rows, **card_columns):
        """Insert `rows` of (time_ms, ease, type, factor, last_interval), and set `card_columns`."""
        for time_ms, ease, revlog_type, factor, last_interval in rows:
            values = time_ms, card_id, ease, last_interval, factor, revlog_type
            self.collection.db.execute("INSERT INTO revlog VALUES (?, ?, 0, ?, 1, ?, ?, 4000, ?)", *values)
        for column, value in card_columns.items():
            self.collection.db.execute(f"UPDATE cards SET {column} = ? WHERE id = ?", value, card_id)

    def set_preset(self, deck, new_per_day=20, **options):
        """Give `deck` a preset of its own, with the top-level schema 11 `options`."""
        decks = self.collection.decks
        preset = decks.add_config(deck) | options
        preset["new"]["perDay"] = new_per_day
        decks.update_config(preset)
        decks.set_config_id_for_deck_dict(decks.by_name(deck), preset["id"])

    def export_package(self, name="deck.apkg", legacy=False, with_deck_configs=False):
        """Export the collection with scheduling and media, and return the path."""
        options = anki.ExportAnkiPackageOptions(
            with_scheduling=True, with_media=True, legacy=legacy, with_deck_configs=with_deck_configs
        )
        self.collection.export_anki_package(out_path=str(self.directory / name), options=options, limit=None)
        return self.directory / name

    def import_package(self, path, **other_options):
        """Import the package at `path` with its scheduling."""
        options = anki.ImportAnkiPackageOptions(with_scheduling=True, **other_options)
        self.collection.import_anki_package(
            anki.ImportAnkiPackageRequest(package_path=str(path), options=options)
        )

    def list_cards(self):
        """Return all cards, sorted by id."""
        return [self.collection.get_card(card_id) for card_id in sorted(self.collection.find_cards(""))]


@pytest.fixture
def create_anki_collection(tmp_path):
    """Yield a factory of empty Anki collections, which are closed after the test."""
    collections = []

    def create_collection():
        collections.append(AnkiTestCollection(tmp_path / f"anki{len(collections)}"))
        return collections[-1]

    yield create_collection
    for anki_collection in collections:
        anki_collection.collection.close()
