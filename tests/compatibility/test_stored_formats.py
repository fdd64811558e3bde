"""Names and ids in stored data. Other devices and earlier releases read them, so they must not change."""

import gzip
import json
import re
import sqlite3
from contextlib import closing
from datetime import date

import pytest

from flashmt import shipped
from flashmt.tui.settings import Settings

EXPECTED_COEFFICIENTS = (
    "decay shape ease_weight first first_again first_hard first_easy first_shown growth "
    "growth_strength growth_spacing growth_ease growth_slow growth_hard growth_easy "
    "growth_shown repeat lapse lapse_strength lapse_repeat first_ease first_ease_again "
    "ease_hard ease_easy ease_slow ease_surprise ease_repeat ease_repeat_pass ease_young ease_fading "
    "practice practice_ease practice_strength novelty"
)


def query_database(home, statement):
    with closing(sqlite3.connect(home / "collection.sqlite")) as connection:
        return connection.execute(statement).fetchall()


def query_column(home, statement):
    return [value for (value,) in query_database(home, statement)]


def assert_population_keys(data):
    assert " ".join(data["terms"]) == EXPECTED_COEFFICIENTS
    assert {tuple(term) for term in data["terms"].values()} == {("mean", "spread", "doubt")}
    assert list(data["items"]) == ["spread", "doubt"]


@pytest.fixture
def studied_learner(collection, learner, clock, tmp_path):
    """A learner with an imported note, added notes, a media file, a goal and answers on three days."""
    (tmp_path / "list.csv").write_text("front,back,example\nhola[sound:a.mp3],hello,Hola.\n")
    (tmp_path / "a.mp3").write_bytes(b"sound")
    collection.import_file(tmp_path / "list.csv", deck="Words::Imported")
    collection.notes.add("Words", "gato", "cat")
    collection.notes.add("Words", "{{c1::uno}} {{c2::dos}}", "")
    learner.set_goal("Words", recall=0.9, new_per_day=5)
    for _ in range(3):
        for card in learner.cards():
            learner.answer(card, 3, seconds=4)
        clock.advance_time(days=2)
        learner.next_card()
    return learner


def test_sqlite_tables_and_columns(collection, data_directory):
    tables = query_column(data_directory, "SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name")
    columns = {
        table: " ".join(query_column(data_directory, f"SELECT name FROM pragma_table_info('{table}')"))
        for table in tables
    }
    assert columns == {
        "alembic_version": "version_num",
        "anki_card": "learner_id anki_id card_id ordinal anki_deck_id deck_id suspended flag signature",
        "anki_note": "learner_id anki_id note_id modified digest type_digest note_type_id fields tags",
        "cache": "learner_id name value",
        "card": "change_id deleted id note_id ordinal deck_id position reverse anki_id",
        "card_origin": "card_id change_id",
        "change": "id time",
        "deck": "change_id deleted id name description reverse language native_language word_on_back "
        "shared_occurrences",
        "deck_difficulty": "deck_id mean",
        "event": (
            "id learner_id card_id sequence device kind time zone_offset day rating duration value "
            "forecast due model"
        ),
        "former": "id table_name row_id learner_id column_name value",
        "item": "card_id difficulty spread witness deck_mean pooled",
        "learner": "change_id deleted id name day_starts minutes weekdays",
        "link": "learner_id address role name label adopted",
        "local": "name value",
        "medium": "change_id deleted id name digest held stamp",
        "note": (
            "change_id deleted id note_type_id fields tags search source guid key former_keys edited "
            "anki_id imported "
            "occurrences creator display_text"
        ),
        "note_type": "change_id deleted id definition",
        "population": "learner_id data",
        "progress": (
            "learner_id card_id sequence reviews lapses first_day last_day last_time last_rating due "
            "pinned suspended buried state flag"
        ),
        "receipt": "learner_id parcel log after until",
        "subscription": (
            "change_id deleted learner_id deck_id chosen recall new_per_day minutes exam direction "
            "typed teach_first "
            "useful_first gap"
        ),
    }


def test_hub_tables_and_columns(learner, postgres):
    import psycopg

    learner.classes.set_up(url := postgres.create_database(), "Class")
    learner.sync.run(personal_url := postgres.create_database())
    statement = """SELECT table_schema || '.' || table_name,
            string_agg(column_name, ' ' ORDER BY ordinal_position)
        FROM information_schema.columns WHERE table_schema LIKE 'flashmt%' GROUP BY 1 ORDER BY 1"""
    columns = {}
    for database_url in (url, personal_url):
        with psycopg.connect(database_url) as connection:
            columns |= dict(connection.execute(statement).fetchall())
    assert columns == {
        "flashmt_class.card": "id deck_id note_id position front back difficulty spread deck_mean",
        "flashmt_class.content": "kind id edition version",
        "flashmt_class.deck": "id name published exam",
        "flashmt_class.event": (
            "member_id card_id sequence device kind time zone_offset day rating duration value "
            "forecast due model"
        ),
        "flashmt_class.hub": "format id name publisher published_change population fitted",
        "flashmt_class.member": "id name role",
        "flashmt_class.planned": "member_id deck_id recall",
        "flashmt_class.shelf": "owner shelf name data",
        "flashmt_class.standing": "member_id synced basis data",
        "flashmt_personal.shelf": "owner shelf name data",
    }


def test_derived_ids(studied_learner, data_directory):
    ids = {
        table: query_column(data_directory, f"SELECT id FROM {table} ORDER BY id")
        for table in ("learner", "deck", "note_type", "note", "card")
    }
    assert ids == {
        "learner": [160661640998378],
        "deck": [1840123299670420, 1958797916729420],
        "note_type": [593806369400944, 948068032435178, 1465750966234741],
        "note": [1245097896053239, 1362414188328921, 1751918416028100],
        "card": [1245097896053239, 1245097896053240, 1362414188328921, 1751918416028100],
    }
    assert query_database(data_directory, "SELECT key, imported FROM note ORDER BY id") == [
        (2374501197913949, None),
        (3370204796020943, None),
        (2444220365302558, 1778186757374690),
    ]


def test_note_type_definition_keys(studied_learner, data_directory):
    for definition in map(json.loads, query_column(data_directory, "SELECT definition FROM note_type")):
        assert list(definition) == ["name", "fields", "templates", "cloze", "css", "anki_id"]
        for template in definition["templates"]:
            assert list(template) == ["name", "front", "back", "sides"]
            assert list(template["sides"]) == ["front", "back", "extras"]


def test_sync_directory_layout_and_columns(studied_learner, data_directory, tmp_path):
    (target := tmp_path / "target").mkdir()
    studied_learner.sync.run(str(target))
    assert [path.name for path in target.iterdir()] == ["flashmt-learner"]
    assert [path.name for path in target.glob("*/media/*")] == ["dd29442deca69f52c50006b831cb216e"]
    [path] = target.glob("*/parcels/*")
    assert re.fullmatch(r"00000001-[0-9a-f]{32}-\d+\.gz", path.name)
    header, *blocks = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    assert header == {"flashmt": 2}
    assert {kind: " ".join(columns) for kind, columns, _ in blocks} == {
        "learner": "deleted day_starts minutes weekdays",
        "medium": "deleted name digest",
        "deck": "deleted name description reverse language native_language word_on_back shared_occurrences",
        "subscription": (
            "deleted chosen recall new_per_day minutes exam direction typed teach_first useful_first gap"
        ),
        "note_type": "deleted definition",
        "note": (
            "deleted note_type_id fields tags search source guid key former_keys edited anki_id imported "
            "occurrences creator"
        ),
        "card": "deleted note_id ordinal deck_id position reverse anki_id",
        "event": (
            "card_id sequence device kind time zone_offset day rating duration value forecast due model"
        ),
    }
    assert query_column(data_directory, "SELECT id FROM medium") == [110328704822700]
    assert query_column(data_directory, "SELECT role FROM link") == ["personal"]
    assert query_column(data_directory, "SELECT DISTINCT log FROM receipt ORDER BY 1") == ["change", "event"]


def test_event_kinds_and_action_names(collection, learner, data_directory):
    card_ids = collection.notes.add("Words", "gato", "cat").card_ids
    collection.notes.add("Placement", "perro", "dog")
    learner.show(learner.card(card_ids[0]))
    learner.answer(learner.card(card_ids[0]), 3)
    learner.practise(learner.card(card_ids[0]), 3)
    learner.set_due(card_ids, date(2026, 2, 1))
    learner.suspend(card_ids)
    learner.resume(card_ids)
    learner.bury(card_ids)
    learner.reset(card_ids)
    actions = [entry.action for entry in learner.history(card_ids[0])]
    assert actions == ["showing", "answer", "practice", "due", "suspend", "resume", "bury", "reset"]
    assert learner.undo().action == "reset"
    placement = learner.placement("Placement")
    placement.answer(card := placement.next_card(), known=False)
    assert [entry.action for entry in learner.history(card.id)] == ["probe"]
    assert query_column(data_directory, "SELECT kind FROM event ORDER BY id") == [
        2,
        1,
        3,
        7,
        8,
        9,
        10,
        5,
        11,
        4,
    ]


def test_shipped_population_keys():
    data = json.loads((shipped.MODELS / "population.json").read_bytes())
    assert list(data) == ["data", "diagnostics", "version", "terms", "items", "covariance"]
    assert_population_keys(data)


def test_stored_fit_and_local_keys(studied_learner, collection, data_directory, run_cli):
    collection.fit()
    [data] = map(json.loads, query_column(data_directory, "SELECT data FROM population"))
    assert list(data) == ["version", "terms", "items", "covariance"]
    assert_population_keys(data)
    assert studied_learner.stats().days
    assert run_cli("due").returncode == 0
    values = dict(query_database(data_directory, "SELECT name, value FROM local ORDER BY name"))
    assert set(values) >= {
        "device",
        "fit",
        "folder of list\nwords::imported\n",
        "recall ledger 160661640998378",
        "summary for learner",
    }
    assert " ".join(sorted(json.loads(values["fit"]))) == "ended failed fitted message started tried version"
    assert list(json.loads(values["summary for learner"])) == ["marks", "day", "day_starts", "waiting"]
    assert set(query_column(data_directory, "SELECT name FROM cache")) >= {"belief", "plan"}


def test_settings_file_selects_the_learner(collection, data_directory, monkeypatch):
    monkeypatch.delenv("FLASHMT_LEARNER")
    (data_directory / "settings.json").write_text('{"learner": "member1"}')
    assert collection.learner().name == "member1"


def test_settings_file_keys():
    assert vars(Settings()).keys() >= {
        *("theme", "two_buttons", "play_audio", "speak_words"),
        *("show_images", "right_to_left", "voices", "folded"),
    }
