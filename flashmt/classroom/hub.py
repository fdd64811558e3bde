"""Create a hub, connect to it, and read the tables that the teacher and all members share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

lazy from psycopg.sql import SQL, Identifier

from flashmt.errors import FlashmtError
from flashmt.store.decks import split_deck_name
from flashmt.store.ids import generate_random_id
from flashmt.sync.postgres import PostgresConnection, PostgresEndpoint, has_postgres_table
from flashmt.sync.postgres_store import HUB_SCHEMA, OBJECT_TABLE_NAME, PostgresStore

HUB_FORMAT_VERSION = 1
KNOWLEDGE_KEY = "knowledge"
"""The key of the fits of prior knowledge in `HubFit.population`. Earlier releases ignore it."""

_SCHEMA_PATH = Path(__file__).with_name("schema.sql")
_MEMBER_READABLE_TABLES = ("deck", "content", "card", OBJECT_TABLE_NAME)


class HubDeck(NamedTuple):
    """A published deck. `name` does not include the class's name."""

    id: int
    name: str
    publication_date: date
    exam: date | None


class HubCard(NamedTuple):
    """A published card, with its plain text and its results from the last pooled fit."""

    id: int
    deck_id: int
    note_id: int
    front: str
    back: str
    difficulty: float | None
    difficulty_sd: float | None
    deck_mean: float | None
    """The deck's mean difficulty if exactly one member was tested on the card, else None."""


class HubFit(NamedTuple):
    """The last pooled fit."""

    time: int
    """UTC milliseconds, or 0 if there has been no fit."""
    population: Any
    """`KNOWLEDGE_KEY` and, if reviews were fitted, `PopulationPrior.to_dict`. None without a fit."""


class MemberIdentity(NamedTuple):
    """The member whom a connection's role belongs to."""

    id: int
    name: str


@dataclass(frozen=True)
class Hub:
    """An open connection to a hub."""

    connection: PostgresConnection
    id: int
    name: str
    is_teacher: bool
    member: MemberIdentity | None

    @property
    def learners_role(self) -> str:
        """The PostgreSQL group role of all members."""
        return f"flashmt_{self.id:x}"

    @property
    def object_store(self) -> PostgresStore:
        """The store of the published media files."""
        return PostgresStore(self.connection, HUB_SCHEMA, "")

    def require_member(self) -> MemberIdentity:
        """Return `member`, or raise `FlashmtError` if the connection's role is not a member's."""
        if self.member is not None:
            return self.member
        if self.is_teacher:
            raise FlashmtError(
                f"That is the teacher's URL for the class “{self.name}”. Give it to `flashmt class setup`."
            )
        raise FlashmtError(f"That URL is not a learner's invitation to the class “{self.name}”.")

    def fetch_rows(self, query: str, *parameters: object) -> list[Any]:
        """Run `query` and return all its rows."""
        return self.connection.execute(query, parameters, binary=True).fetchall()

    def execute_statement(self, statement: str, *parameters: object) -> int:
        """Run `statement` and return the number of affected rows."""
        return self.connection.execute(statement, parameters).rowcount

    @contextmanager
    def open_read_transaction(self) -> Iterator[None]:
        """Open a read-only transaction in which all queries see the same snapshot."""
        with self.connection.transaction():
            self.execute_statement("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield

    def list_decks(self) -> list[HubDeck]:
        """Return the published decks, ordered by name."""
        rows = self.fetch_rows("SELECT id, name, published, exam FROM deck ORDER BY name")
        return [*map(HubDeck._make, rows)]

    def list_cards(self) -> list[HubCard]:
        """Return the published cards, in the order in which they are introduced."""
        rows = self.fetch_rows(
            """SELECT id, deck_id, note_id, front, back, difficulty, spread, deck_mean
            FROM card ORDER BY position, id"""
        )
        return [*map(HubCard._make, rows)]

    def get_latest_fit(self) -> HubFit:
        """Return the last pooled fit."""
        [(fit_time, population_json)] = self.fetch_rows("SELECT fitted, population FROM hub")
        return HubFit(fit_time or 0, json.loads(population_json or "null"))


@contextmanager
def connect_hub(endpoint: PostgresEndpoint) -> Iterator[Hub]:
    """Connect to a hub. Raise `FlashmtError` if the database is not a hub, or has a newer format."""
    with endpoint.open_connection() as connection:
        if not has_postgres_table(connection, HUB_SCHEMA, "hub"):
            raise FlashmtError(
                f"{endpoint.label} is not a class hub. Its teacher must run `flashmt class setup` first."
            )
        yield _load_hub(connection)


def create_hub(endpoint: PostgresEndpoint, name: str | None) -> None:
    """Make an empty database a hub called `name` (default: the database's name). Leave a hub unchanged."""
    with endpoint.open_connection() as connection, connection.transaction():
        if has_postgres_table(connection, HUB_SCHEMA, "hub"):
            return
        database_name = _validate_hub_database(connection)
        hub = Hub(connection, generate_random_id(), name or database_name, is_teacher=True, member=None)
        learners_role = Identifier(hub.learners_role)
        connection.execute(SQL("CREATE ROLE {} NOLOGIN").format(learners_role))
        schema = SQL(_SCHEMA_PATH.read_text())
        connection.execute(schema.format(learners=learners_role, database=Identifier(database_name)))
        hub.object_store.create_table()
        connection.execute(
            SQL("GRANT SELECT ON {} TO {}").format(Identifier(OBJECT_TABLE_NAME), learners_role)
        )
        for table_name in _MEMBER_READABLE_TABLES:
            connection.execute(
                f"""ALTER TABLE {table_name} ENABLE ROW LEVEL SECURITY;
                CREATE POLICY members ON {table_name} FOR SELECT USING (EXISTS (SELECT FROM member))"""
            )
        # Before PostgreSQL 15, every role may create tables in the schema `public`.
        owns_public_schema = hub.fetch_rows(
            "SELECT 1 FROM pg_namespace WHERE nspname = 'public' AND pg_has_role(nspowner, 'USAGE')"
        )
        if owns_public_schema:
            hub.execute_statement("REVOKE ALL ON SCHEMA public FROM PUBLIC")
        hub.execute_statement(
            "INSERT INTO hub (format, id, name) VALUES (%s, %s, %s)", HUB_FORMAT_VERSION, hub.id, hub.name
        )


def _load_hub(connection: PostgresConnection) -> Hub:
    connection.execute(f"SET search_path = {HUB_SCHEMA}")
    [(format_version,)] = connection.execute("SELECT format FROM hub")
    if format_version > HUB_FORMAT_VERSION:
        raise FlashmtError(
            f"A newer flashmt made this hub (format {format_version}; this version reads format "
            f"{HUB_FORMAT_VERSION}). Upgrade flashmt to use it."
        )
    [(hub_id, stored_name, is_teacher)] = connection.execute(
        "SELECT id, name, has_table_privilege('hub', 'UPDATE') FROM hub"
    )
    name = " ".join(split_deck_name(stored_name))  # This removes control characters.
    member_row = connection.execute("SELECT id, name FROM member WHERE role = session_user").fetchone()
    return Hub(connection, hub_id, name, is_teacher, MemberIdentity(*member_row) if member_row else None)


def _validate_hub_database(connection: PostgresConnection) -> str:
    """Check that the connected role can make the database a hub, and return the database's name."""
    [(database_name, role, is_owner, can_create_roles, table_count)] = connection.execute(
        """SELECT datname, rolname, pg_has_role(datdba, 'USAGE'), rolcreaterole OR rolsuper,
            (SELECT count(*) FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema'))
        FROM pg_database, pg_roles WHERE datname = current_database() AND rolname = current_user"""
    )
    if not is_owner:
        raise FlashmtError(f"The role “{role}” must own the database “{database_name}” to make it a hub.")
    if not can_create_roles:
        raise FlashmtError(
            f"The role “{role}” needs CREATEROLE, since each learner gets a role of their own."
        )
    if table_count:
        raise FlashmtError(f"The database “{database_name}” has tables already. A hub needs an empty one.")
    return str(database_name)
