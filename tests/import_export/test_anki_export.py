"""What the real Anki makes of flashmt's packages: note types, repeated exports and media names."""

from pathlib import Path

import pytest

import flashmt
from flashmt.formats.anki import collection_reader
from flashmt.rendering.html_layout import render_html
from tests.support.imports import get_card, get_note_counts

WORDS = "word,meaning\nperro,dgo\ngato,cat\n"


@pytest.fixture
def target(create_anki_collection):
    return create_anki_collection()


@pytest.fixture
def export_to_anki(collection, target, tmp_path):
    """A function that exports to `target`, and returns the text of its answer sides."""

    def export_to_anki(deck=None, **options):
        collection.export_file(tmp_path / "out.apkg", deck)
        target.import_package(tmp_path / "out.apkg", **options)
        target.collection.models._clear_cache()
        return sorted(render_html(card.answer())[0].text for card in target.list_cards())

    return export_to_anki


def test_export_imports_with_presets_and_keeps_those_of_user(import_text, target, export_to_anki):
    preset = target.collection.decks.get_config(1)
    preset["new"]["perDay"] = 3
    target.collection.decks.update_config(preset)
    import_text(WORDS)
    assert export_to_anki(with_deck_configs=True) == ["gato\ncat", "perro\ndgo"]
    assert target.collection.decks.get_config(1)["new"]["perDay"] == 3


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (
            "word,example,meaning\nperro,Mi perro.,dog\ngato,,cat\n",
            {},
            ["gato\ncat", "perro\ndog\nMi perro."],
        ),
        ("word,translation\nperro,dog\ngato,cat\n", {}, ["gato\ncat", "perro\ndog"]),
        ("meaning,word\ndog,perro\ncat,gato\n", {}, ["gato\ncat", "perro\ndog"]),
    ],
)
@pytest.mark.parametrize("merge", [False, True])
def test_export_updates_notes_after_columns_change(
    import_text, export_to_anki, text, options, expected, merge
):
    import_text(WORDS)
    export_to_anki()
    import_text(text, **options)
    assert export_to_anki(merge_notetypes=merge) == expected


def test_export_updates_notes_after_sides_change(collection, learner, import_text, export_to_anki):
    import_text(WORDS)
    export_to_anki()
    import_text(WORDS.replace("dgo", "dog"))
    collection.notes.set_field_mapping(get_card(learner, "gato").id, ["meaning"], ["word"])
    assert export_to_anki() == ["cat\ngato", "dog\nperro"]


def test_export_changes_only_one_list_when_two_share_type(import_text, export_to_anki):
    import_text(WORDS)
    import_text("word,meaning\nsol,sun\nmar,sea\nluz,light\n", "other.csv")
    export_to_anki()
    import_text(WORDS, front="meaning", back="word")
    expected = ["cat\ngato", "dgo\nperro", "luz\nlight", "mar\nsea", "sol\nsun"]
    assert export_to_anki("words") == expected
    assert export_to_anki() == expected


def test_import_extracts_embedded_columns(collection, import_text, target, export_to_anki, tmp_path):
    import_text(WORDS)
    export_to_anki()
    import_text("word,meaning,example\nperro,dog,Mi <b>perro</b>.\ngato,cat,\n")
    export_to_anki()
    assert get_note_counts(collection.import_file(tmp_path / "out.apkg")) == (0, 0, 2)
    with flashmt.open(tmp_path / "elsewhere") as other:
        other.import_file(target.export_package())
        note = other.notes.get(get_card(other.learner(), "perro").note_id)
        assert [field.name for field in note.fields] == ["word", "meaning", "example"]


@pytest.fixture
def custom_anki(create_anki_collection):
    """A collection with an image occlusion note, whose type has custom settings."""
    anki = create_anki_collection()
    model = anki.collection.models.by_name("Image Occlusion")
    model |= {"latexPre": "\\usepackage{tikz}", "latexPost": "%", "latexsvg": True, "sortf": 2}
    model["flds"][2] |= {"rtl": True, "font": "Amiri", "size": 31, "description": "title", "sticky": True}
    model["tmpls"][0] |= {"bqfmt": "{{Header}}", "bsize": 9}
    anki.collection.models.update_dict(model)
    anki.add_note("{{c1::image-occlusion:rect:left=.1}}", "", "عنوان", note_type="Image Occlusion")
    return anki


def read_model(anki):
    model = anki.list_cards()[0].note_type()
    return {
        key: value for key, value in model.items() if key not in ("name", "mod", "usn", "id", "originalId")
    }


@pytest.mark.parametrize("legacy", [False, True])
def test_export_preserves_note_type_settings(collection, custom_anki, target, export_to_anki, legacy):
    collection.import_file(custom_anki.export_package(legacy=legacy))
    export_to_anki()
    assert read_model(target) == read_model(custom_anki)


def test_reimport_adds_settings_without_changing_notes(
    collection, custom_anki, target, export_to_anki, monkeypatch
):
    path = custom_anki.export_package()
    with monkeypatch.context() as patch:  # Version 0.2 stored no settings.
        patch.setattr(collection_reader, "encode_anki_settings", lambda *_: "")
        collection.import_file(path)
    assert get_note_counts(collection.import_file(path)) == (0, 0, 1)
    export_to_anki()
    assert read_model(target) == read_model(custom_anki)


@pytest.mark.parametrize("source", ["anki", "word list"])
def test_export_includes_media_with_percent_sign_in_name(
    collection, learner, import_text, create_anki_collection, target, export_to_anki, tmp_path, source
):
    if source == "anki":
        anki = create_anki_collection()
        anki.collection.media.write_data("a%20b.png", b"x")
        anki.add_note("uno", '<img src="a%20b.png">')
        summary = collection.import_file(anki.export_package())
    else:
        (tmp_path / "a%20b.png").write_bytes(b"x")
        summary = import_text('uno\t<img src="a%2520b.png">\n', "words.tsv")
    export_to_anki()
    assert summary.remarks == []
    assert [path.name for path in Path(target.collection.media.dir()).iterdir()] == ["a%20b.png"]
    assert not target.collection.media.check().missing
    assert get_note_counts(collection.import_file(tmp_path / "out.apkg")) == (0, 0, 1)
