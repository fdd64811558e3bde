"""An object store in a PostgreSQL table, for personal targets and for the media of class hubs."""

from dataclasses import dataclass
from typing import override

lazy from psycopg.sql import SQL, Composed, Identifier

from flashmt.errors import FlashmtError
from flashmt.sync.object_store import CHANGESET_NAMESPACE, ObjectNamespace, PersonalStore
from flashmt.sync.postgres import PostgresConnection, has_postgres_table

HUB_SCHEMA = "flashmt_class"
PERSONAL_SCHEMA = "flashmt_personal"
OBJECT_TABLE_NAME = "shelf"
"""The stored name of the object table. Its column `shelf` holds the namespace."""
MAX_POSTGRES_OBJECT_BYTES = 2**30 - 2**20  # PostgreSQL limits a value to 1 GB.


@dataclass(frozen=True)
class PostgresStore(PersonalStore):
    """The objects of one `owner` in the object table of `schema`."""

    connection: PostgresConnection
    schema: str
    owner: str
    """The learner's name on a personal target. It is empty on a hub."""

    def create_table(self) -> None:
        """Create the object table."""
        statement = self._format_statement(
            """CREATE TABLE {0} (owner text, shelf text, name text, data bytea NOT NULL,
                PRIMARY KEY (owner, shelf, name));
            ALTER TABLE {0} ALTER data SET STORAGE EXTERNAL -- the data is already compressed"""
        )
        self.connection.execute(statement)

    @override
    def list_names(self, namespace: ObjectNamespace) -> set[str]:
        query = self._format_statement("SELECT name FROM {} WHERE owner = %s AND shelf = %s")
        return {name for (name,) in self.connection.execute(query, (self.owner, namespace))}

    @override
    def get_object(self, namespace: ObjectNamespace, name: str) -> bytes | None:
        query = self._format_statement("SELECT data FROM {} WHERE (owner, shelf, name) = (%s, %s, %s)")
        row = self.connection.execute(query, (self.owner, namespace, name), binary=True).fetchone()
        return bytes(row[0]) if row else None

    @override
    def put_object(self, namespace: ObjectNamespace, name: str, data: bytes) -> None:
        if len(data) > MAX_POSTGRES_OBJECT_BYTES:
            raise FlashmtError(
                f"The file {namespace}/{name} has {len(data):,} bytes, which exceeds PostgreSQL's 1 GB limit."
            )
        statement = self._format_statement("INSERT INTO {} VALUES (%s, %s, %s, %b) ON CONFLICT DO NOTHING")
        self.connection.execute(statement, (self.owner, namespace, name, data))

    @override
    def discard_object(self, namespace: ObjectNamespace, name: str) -> None:
        statement = self._format_statement("DELETE FROM {} WHERE (owner, shelf, name) = (%s, %s, %s)")
        self.connection.execute(statement, (self.owner, namespace, name))

    @override
    def list_learner_names(self) -> list[str]:
        query = self._format_statement("SELECT DISTINCT owner FROM {} WHERE shelf = %s ORDER BY owner")
        return [owner for (owner,) in self.connection.execute(query, (CHANGESET_NAMESPACE,))]

    def _format_statement(self, statement: str) -> Composed:
        return SQL(statement).format(Identifier(self.schema, OBJECT_TABLE_NAME))


def open_personal_postgres_store(connection: PostgresConnection, learner_name: str) -> PostgresStore:
    """Return a learner's store. On first use, create it in a schema that only the connecting role can use.

    Raises:
        FlashmtError: The database is a class hub.
    """
    if has_postgres_table(connection, HUB_SCHEMA, "hub"):
        raise FlashmtError(
            "That database is a class hub, which its teacher can read, so it cannot be a personal target. "
            "`flashmt class join` joins the class."
        )
    store = PostgresStore(connection, PERSONAL_SCHEMA, learner_name)
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(hashtext('flashmt'))")  # Serialises first syncs.
        if not has_postgres_table(connection, PERSONAL_SCHEMA, OBJECT_TABLE_NAME):
            connection.execute(SQL("CREATE SCHEMA IF NOT EXISTS {}").format(Identifier(PERSONAL_SCHEMA)))
            store.create_table()
    return store
