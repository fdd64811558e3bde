from datetime import date

import pytest
lazy import psycopg


@pytest.fixture
def hub_database_url(postgres):
    """The teacher's URL of an empty database."""
    return postgres.create_database()


@pytest.fixture
def teacher(create_device):
    """The teacher's device."""
    return create_device("teacher")


@pytest.fixture
def published_classroom(teacher, hub_database_url):
    """The class "Spanish 1", with `word0` to `word4` published in the deck "words"."""
    teacher.add_cards(5)
    classroom = teacher.learner.classes.set_up(hub_database_url, "Spanish 1")
    classroom.publish("words", exam=date(2026, 3, 1))
    return classroom


@pytest.fixture
def join_class(published_classroom, create_device):
    """A function that invites a member and returns their device, with the URL as `invitation`.

    Every member's local learner name is "me".
    """

    def join_class(name, device=None):
        device = device or create_device("me")
        [invitation] = published_classroom.invite([name])
        device.invitation = invitation.url
        assert device.learner.classes.join(invitation.url).error is None
        return device

    return join_class


@pytest.fixture
def query_hub(hub_database_url):
    """A function that runs a statement as the teacher and returns its rows, or None if it has no result."""

    def query_hub(statement):
        with psycopg.connect(hub_database_url, options="-c search_path=flashmt_class") as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    return query_hub


@pytest.fixture
def dump_hub(query_hub):
    """A function that returns all rows of all the hub's tables as one string."""

    def dump_hub():
        tables = query_hub("SELECT tablename FROM pg_tables WHERE schemaname = 'flashmt_class'")
        return str([query_hub(f"SELECT * FROM {table_name}") for (table_name,) in tables])

    return dump_hub
