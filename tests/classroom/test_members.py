"""Inviting and removing members."""

import shutil
from urllib.parse import urlsplit

import pytest
lazy import psycopg

from flashmt.errors import FlashmtError


@pytest.mark.slow
def test_removed_member_loses_access_and_keeps_collection(
    published_classroom, join_class, query_hub, tmp_path
):
    ana = join_class("Ana")
    ana.answer_card("word0")
    ana.run_sync(tmp_path / "target")
    published_classroom.remove("ana")
    ana.answer_card("word1")
    class_result, personal_result = ana.learner.sync.run()
    assert "removed from the class" in class_result.error
    assert personal_result.error is None
    assert personal_result.sent.events == 1
    assert len(ana.backs_by_front) == 5
    assert ana.find_card("word0").reviews == 1
    assert published_classroom.members() == []
    assert query_hub("SELECT * FROM event") == []
    assert ana.learner.classes.leave() == "Spanish 1"
    assert ana.run_sync() == []


def test_invite_replaces_invitation_only_with_again(published_classroom, join_class):
    ana = join_class("Ana")
    with pytest.raises(FlashmtError, match="in the class already"):
        published_classroom.invite(["Bo", "ANA"])
    assert published_classroom.members() == ["Ana"]
    [invitation] = published_classroom.invite(["ana"], again=True)
    assert ana.learner.sync.run()[0].error
    assert ana.learner.classes.join(invitation.url).error is None


def test_invitation_has_given_host_and_unrecorded_password(published_classroom, teacher, dump_hub, postgres):
    [invitation] = published_classroom.invite(["Ana"], host="db.example.org:6543")
    assert "@db.example.org:6543/" in invitation.url
    password = urlsplit(invitation.url).password
    paths = [postgres.log_path, *(path for path in teacher.data_directory.rglob("*") if path.is_file())]
    assert "ALTER ROLE" in postgres.log_path.read_text()
    assert [path for path in paths if password.encode() in path.read_bytes()] == []
    assert password not in dump_hub()


@pytest.fixture
def reject_password_hashes(monkeypatch):
    """Make the server abort a transaction that sets a hashed password, with Neon's message."""
    execute = psycopg.Connection.execute

    def execute_unless_hashed(connection, query, *arguments, **options):
        if "SCRAM-SHA-256$" in repr(query):
            query = "DO $$ BEGIN RAISE 'Neon only supports being given plaintext passwords'; END $$"
        return execute(connection, query, *arguments, **options)

    monkeypatch.setattr(psycopg.Connection, "execute", execute_unless_hashed)
    monkeypatch.setattr("flashmt.sync.postgres.is_local_host", lambda host: False)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_invite_sends_password_over_tls_when_server_rejects_hashes(
    published_classroom, join_class, postgres, reject_password_hashes
):
    with postgres.enable_tls():
        assert len(join_class("Ana").backs_by_front) == 5
        assert published_classroom.members() == ["Ana"]


def test_invite_fails_without_tls_when_server_rejects_hashes(
    teacher, hub_database_url, reject_password_hashes
):
    classroom = teacher.learner.classes.set_up(f"{hub_database_url}?sslmode=disable", "Spanish 1")
    with pytest.raises(FlashmtError, match="only over TLS"):
        classroom.invite(["Ana"])
    assert classroom.members() == []
