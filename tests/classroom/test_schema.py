"""The privileges and row-level security of schema.sql, tested in plain SQL with a member's credentials."""

from urllib.parse import urlsplit

import psycopg
import pytest
from psycopg.errors import InsufficientPrivilege

from flashmt.rating import Rating

INSERT_EVENT = "INSERT INTO event VALUES ({member_id}, {card_id}, 1, 1, 1, 1, 0, 739000, 3)"
FORBIDDEN_STATEMENTS = [
    INSERT_EVENT.format(member_id=2, card_id="(SELECT min(id) FROM card)"),
    INSERT_EVENT.format(member_id=1, card_id="12345"),
    "UPDATE event SET rating = 4",
    "DELETE FROM event",
    "TRUNCATE event",
    "INSERT INTO standing VALUES (2, 0, '', '') ON CONFLICT (member_id) DO UPDATE SET basis = ''",
    "UPDATE standing SET member_id = 2",
    "DELETE FROM standing",
    "INSERT INTO planned SELECT 2, id, 0 FROM deck",
    "UPDATE member SET role = session_user",
    "INSERT INTO member (name, role) VALUES ('x', 'x')",
    "UPDATE card SET back = 'wrong'",
    "DELETE FROM card",
    "UPDATE content SET version = ''",
    "INSERT INTO content VALUES ('note', 1, '', '')",
    "UPDATE deck SET exam = NULL",
    "INSERT INTO shelf VALUES ('', 'media', 'x', '')",
    "UPDATE hub SET population = NULL",
    "ALTER TABLE event DISABLE ROW LEVEL SECURITY",
    "DROP POLICY own ON event",
    "SET row_security = off; SELECT * FROM event",
    "BEGIN; LOCK standing",
    "CREATE TABLE public.mine ()",
    "CREATE TEMPORARY TABLE member ()",
    "SET ROLE {other_role}",
    "ALTER ROLE {other_role} PASSWORD 'mine'",
]


def open_connection(url):
    return psycopg.connect(url, autocommit=True, options="-c search_path=flashmt_class")


@pytest.fixture
def member_urls(join_class):
    """The invitations of Ana (member 1) and Bo (member 2), who have each uploaded one answer."""
    urls = {}
    for name, rating in (("Ana", Rating.GOOD), ("Bo", Rating.AGAIN)):
        device = join_class(name)
        device.answer_card("word0", rating)
        device.run_sync()
        urls[name] = device.invitation
    return urls


@pytest.mark.slow
def test_member_reads_only_published_decks_and_own_rows(member_urls, query_hub):
    with open_connection(member_urls["Ana"]) as connection:
        assert connection.execute("SELECT member_id, rating FROM event").fetchall() == [(1, 3)]
        assert connection.execute("SELECT name FROM member").fetchall() == [("Ana",)]
        assert connection.execute("SELECT member_id FROM standing").fetchall() == [(1,)]
        assert connection.execute("SELECT member_id FROM planned").fetchall() == [(1,)]
        assert connection.execute("SELECT count(*) FROM card").fetchall() == [(5,)]
        assert connection.execute("UPDATE standing SET data = '' WHERE member_id = 2").rowcount == 0
    assert query_hub("SELECT rating FROM event ORDER BY 1") == [(1,), (3,)]


@pytest.mark.slow
def test_member_cannot_change_other_members_rows_or_published_decks(member_urls):
    other_role = urlsplit(member_urls["Bo"]).username
    allowed_statement = INSERT_EVENT.format(member_id=1, card_id="(SELECT min(id) FROM card)")
    with open_connection(member_urls["Ana"]) as connection:
        assert connection.execute(allowed_statement).rowcount == 1
        for statement in FORBIDDEN_STATEMENTS:
            with pytest.raises(InsufficientPrivilege):
                connection.execute(statement.format(other_role=other_role))
            connection.rollback()


@pytest.mark.slow
def test_removed_member_cannot_read_through_open_connection(member_urls, published_classroom):
    with open_connection(member_urls["Ana"]) as connection:
        published_classroom.remove("Ana")
        with pytest.raises(psycopg.Error):
            connection.execute("SELECT * FROM flashmt_class.card")
    with pytest.raises(psycopg.OperationalError, match="authentication failed"):
        open_connection(member_urls["Ana"])


def test_member_cannot_connect_to_another_hub(published_classroom, postgres, teacher):
    [invitation] = published_classroom.invite(["Ana"])
    other_hub_url = postgres.create_database()
    teacher.learner.classes.set_up(other_hub_url)
    with pytest.raises(psycopg.OperationalError, match="permission denied"):
        open_connection(invitation.url.rpartition("/")[0] + urlsplit(other_hub_url).path)


@pytest.mark.slow
def test_report_is_unchanged_when_member_corrupts_snapshot(member_urls, published_classroom):
    expected_report = published_classroom.report()
    with open_connection(member_urls["Ana"]) as connection:
        connection.execute("UPDATE standing SET data = overlay(data placing '\\xffffffffffffffff' from 13)")
    assert published_classroom.report() == expected_report
