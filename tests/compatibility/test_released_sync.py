"""A sync directory and a class hub that a released version wrote; see `create_released_data.py`."""

import json
import re
import shutil
from datetime import date
from pathlib import Path

import pytest

import flashmt
from flashmt import shipped
from tests.compatibility.create_released_data import describe_cards

DATA_DIRECTORY = Path(__file__).with_name("released") / "0002"
# The released version put the column's name before each extra line of a back.
EXPECTED_CARDS = json.loads(
    re.sub(
        r"(?<=\\n)(?:example|translation): ", "", (DATA_DIRECTORY / "cards.json").read_text(encoding="utf-8")
    )
)


def sync_learner(learner, target=None):
    [result] = learner.sync.run(target)
    assert result.error is None


def query_hub(url, statement):
    import psycopg

    with psycopg.connect(url) as connection:
        return connection.execute(statement).fetchall()


@pytest.fixture(autouse=True)
def advance_clock(clock):
    """Move the clock past the last released event."""
    clock.advance_time(days=20)


@pytest.fixture
def hub_url(postgres):
    """The teacher's URL of the restored hub. The members' roles have no password until they are invited."""
    import psycopg

    dump, url = (DATA_DIRECTORY / "hub.sql").read_text(encoding="utf-8"), postgres.create_database()
    class_role = re.search(r"GRANT USAGE ON SCHEMA flashmt_class TO (\w+)", dump)[1]
    member_roles = re.findall(rf"{class_role}_\w+", dump)
    with psycopg.connect(url) as connection:
        connection.execute(f"CREATE ROLE {class_role} NOLOGIN")
        for role in member_roles:
            connection.execute(f"CREATE ROLE {role} LOGIN IN ROLE {class_role}")
        connection.execute(dump)
    yield url
    postgres.drop_databases()
    postgres.execute_as_superuser(*(f"DROP ROLE {role}" for role in (*member_roles, class_role)))


def test_released_sync_directory_syncs_in_both_directions(
    collection, learner, clock, data_directory, run_cli, tmp_path
):
    target = str(shutil.copytree(DATA_DIRECTORY / "sync", tmp_path / "target"))
    sync_learner(learner, target)
    assert describe_cards(learner) == EXPECTED_CARDS["learner"]
    assert (data_directory / "media" / "beep.mp3").read_bytes() == b"beep"

    card = next(iter(learner.cards("deck:Spanish")))
    learner.answer(card, 3, seconds=5)
    collection.notes.edit(card.note_id, {"back": "edited again"}, None)
    sync_learner(learner)
    with flashmt.open(tmp_path / "device2", clock=clock) as other_collection:
        sync_learner(other_learner := other_collection.learner("learner"), target)
        assert describe_cards(other_learner) == describe_cards(learner) != EXPECTED_CARDS["learner"]
        other_collection.check()
    goal = json.loads(run_cli("goal", "Spanish", "--json").stdout)
    assert (goal["recall"], goal["new_per_day"]) == (0.92, 3)


def test_same_import_merges_with_released_notes(collection, learner, tmp_path):
    """An import derives the ids that the released version derived, so the sync adds no duplicate."""
    collection.import_file(DATA_DIRECTORY / "words.csv", deck="Spanish")
    sync_learner(learner, str(shutil.copytree(DATA_DIRECTORY / "sync", tmp_path / "target")))
    # The released data deletes "gracias", and the merge keeps the card that this device imported.
    card_ids = [card.id for card in learner.cards() if card.front != "gracias"]
    assert sorted(card_ids) == [row[0] for row in EXPECTED_CARDS["learner"]]


def test_released_hub_serves_teacher_and_member(collection, learner, clock, hub_url, tmp_path):
    summary_query = "SELECT basis, data FROM flashmt_class.standing ORDER BY member_id"
    released_summaries = query_hub(hub_url, summary_query)
    room = learner.classes.set_up(hub_url)
    assert room.members() == ["member1", "member2"]
    class_report = room.report()
    assert [(row.begun, row.exam) for row in class_report.learners] == [(12, date(2026, 6, 1))] * 2
    assert [row.difficulty is not None for row in class_report.words] == [True] * 12
    [(population,)] = query_hub(hub_url, "SELECT population FROM flashmt_class.hub")
    model_version = json.loads((shipped.MODELS / "population.json").read_bytes())["version"]
    if json.loads(population)["version"] == model_version:
        # A report replaces any summary that it cannot parse.
        assert query_hub(hub_url, summary_query) == released_summaries

    [(_, invitation)] = room.invite(["member1"], again=True)
    with flashmt.open(tmp_path / "member1", clock=clock) as member_collection:
        member = member_collection.learner("member1")
        assert member.classes.join(invitation).error is None
        assert describe_cards(member) == EXPECTED_CARDS["member1"]
        assert any(card.difficulty for card in member.cards())

        collection.import_file(DATA_DIRECTORY / "words.csv", deck="Spanish")
        collection.notes.edit(next(iter(learner.cards())).note_id, {"back": "corrected"}, None)
        room.publish("Spanish")
        member.answer(next(iter(member.cards())), 3, seconds=5)
        sync_learner(member)
        assert sorted(member.find()) == [row[0] for row in EXPECTED_CARDS["member1"]]
        assert len(member.find("corrected")) == 1
    count_query = "SELECT count(*) FROM flashmt_class.event GROUP BY member_id ORDER BY member_id"
    assert query_hub(hub_url, count_query) == [(37,), (36,)]
