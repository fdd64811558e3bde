import shutil
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlmodel import SQLModel

import flashmt
from flashmt.store.schema import MIGRATIONS_DIRECTORY, SCHEMA_REVISION, read_schema_revision


def execute_sql(data_directory, statement):
    with closing(sqlite3.connect(data_directory / "collection.sqlite", isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def test_migrations_match_models(collection, data_directory):
    assert ScriptDirectory(str(MIGRATIONS_DIRECTORY)).get_current_head() == SCHEMA_REVISION
    engine = sqlalchemy.create_engine(
        f"sqlite:///{data_directory}/collection.sqlite", poolclass=sqlalchemy.NullPool
    )
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_open_raises_without_writing_when_revision_is_newer(data_directory):
    flashmt.open(data_directory).close()
    execute_sql(data_directory, "UPDATE alembic_version SET version_num = '9999'")
    initial_files = {path: path.read_bytes() for path in data_directory.iterdir()}
    with pytest.raises(flashmt.FlashmtError, match="newer flashmt"):
        flashmt.open(data_directory)
    assert {path: path.read_bytes() for path in data_directory.iterdir()} == initial_files


def test_open_raises_without_writing_when_sqlite_is_too_old(data_directory, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(flashmt.FlashmtError, match=r"needs 3\.35"):
        flashmt.open(data_directory)
    assert not [*data_directory.iterdir()]


@pytest.mark.parametrize("statement", ["DELETE FROM event", "UPDATE event SET rating = 4"])
def test_event_table_rejects_updates_and_deletes(learner, word_ids, data_directory, statement):
    learner.answer(learner.next_card(), 3)
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        execute_sql(data_directory, statement)


@pytest.fixture
def add_migration(data_directory, tmp_path, monkeypatch):
    """A function that creates a collection, then a migration that adds a table and runs `statement`."""

    def add_migration(statement):
        flashmt.open(data_directory).close()
        migrations_directory = shutil.copytree(MIGRATIONS_DIRECTORY, tmp_path / "migrations")
        (migrations_directory / "versions" / "later.py").write_text(
            f"from alembic import op\nrevision, down_revision = '5000', '{SCHEMA_REVISION}'\n"
            f"def upgrade():\n    op.execute('CREATE TABLE later (x)')\n    {statement}\n"
        )
        monkeypatch.setattr("flashmt.store.schema.MIGRATIONS_DIRECTORY", migrations_directory)
        monkeypatch.setattr("flashmt.store.schema.SCHEMA_REVISION", "5000")

    return add_migration


def test_open_backs_up_and_migrates_older_revision(data_directory, add_migration):
    old_revision = SCHEMA_REVISION
    add_migration("pass")
    flashmt.open(data_directory).close()
    assert execute_sql(data_directory, "SELECT count(*) FROM later") == [(0,)]
    assert read_schema_revision(data_directory / "backups" / f"format-{old_revision}.sqlite") == old_revision


def test_migration_rolls_back_on_error(data_directory, add_migration):
    add_migration("1 / 0")
    with pytest.raises(ZeroDivisionError):
        flashmt.open(data_directory)
    assert execute_sql(data_directory, "SELECT name FROM sqlite_master WHERE name = 'later'") == []
