"""List, invite and remove the members of a hub. Each member has a PostgreSQL role."""

import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, urlencode

lazy from psycopg.errors import DatabaseError, DependentObjectsStillExist
lazy from psycopg.sql import SQL, Identifier, Literal

from flashmt.classroom.hub import Hub
from flashmt.errors import FlashmtError
from flashmt.sync.postgres import PostgresEndpoint, format_url_host

_MAX_CONNECTIONS_PER_MEMBER = 5  # Prevents one member from exhausting the server's connections.
# Such as Neon's "only supports being given plaintext passwords". It has no specific SQLSTATE.
_HASH_REJECTION_PATTERN = re.compile(r"plain[ -]?text|clear[ -]?text|hashed|encrypted password", re.I)


class HubMember(NamedTuple):
    """An invited learner."""

    id: int
    name: str
    role: str
    last_sync_time: int | None
    """UTC milliseconds, or None if the member has not joined."""


def list_hub_members(hub: Hub, lock_table: bool = False) -> list[HubMember]:
    """Return the members by name. `lock_table` blocks other writers until the transaction ends."""
    if lock_table:
        hub.execute_statement("LOCK member IN SHARE ROW EXCLUSIVE MODE")
    rows = hub.fetch_rows("SELECT id, name, role, synced FROM member LEFT JOIN standing ON member_id = id")
    return sorted(map(HubMember._make, rows), key=lambda member: member.name.casefold())


def add_hub_member(hub: Hub, name: str) -> str:
    """Add a member and return their new role. Its name is random, because any role can list all roles."""
    role = f"{hub.learners_role}_{secrets.token_hex(4)}"
    statement = SQL("CREATE ROLE {} LOGIN CONNECTION LIMIT {} IN ROLE {}")
    hub.connection.execute(
        statement.format(Identifier(role), _MAX_CONNECTIONS_PER_MEMBER, Identifier(hub.learners_role))
    )
    hub.execute_statement("INSERT INTO member (name, role) VALUES (%s, %s)", name, role)
    return role


def run_password_transaction[T](
    hub: Hub, endpoint: PostgresEndpoint, set_passwords: Callable[[bool], T]
) -> T:
    """Call `set_passwords(use_hash)` in a transaction, and again without hashes if the server rejects them.

    A hash keeps the password out of the server's logs. Neon rejects it only at the commit, so the whole
    transaction is repeated.
    """
    connection = hub.connection
    try:
        with connection.transaction():
            return set_passwords(True)
    except DatabaseError as error:
        if not _HASH_REJECTION_PATTERN.search(str(error)):
            raise
    if not (connection.pgconn.ssl_in_use or endpoint.is_local):
        raise FlashmtError(
            "The server accepts only plaintext passwords, which flashmt sends only over TLS. "
            "Run `flashmt class setup` with a URL without sslmode=disable."
        )
    with connection.transaction():
        connection.execute("SET LOCAL password_encryption = 'scram-sha-256'")
        return set_passwords(False)


def issue_invitation_url(
    hub: Hub, endpoint: PostgresEndpoint, role: str, host: str | None, *, use_hash: bool
) -> str:
    """Give `role` a new password, and return a URL that contains it.

    Args:
        hub: The teacher's connection.
        endpoint: The teacher's connection parameters.
        role: The member's role.
        host: `HOST[:PORT]` as members reach the server. None uses the teacher's host and port.
        use_hash: Whether the server receives the password's SCRAM hash instead of the password.
    """
    connection = hub.connection
    password = secrets.token_hex(16)
    sent_password = password.encode()
    if use_hash:
        sent_password = connection.pgconn.encrypt_password(sent_password, role.encode(), b"scram-sha-256")
    connection.execute(
        SQL("ALTER ROLE {} PASSWORD {}").format(Identifier(role), Literal(sent_password.decode()))
    )
    query_string = ""
    if host is None:
        is_unix_socket = connection.info.host.startswith(("/", "@"))
        host = "localhost" if is_unix_socket else connection.info.host
        if endpoint.explicit_parameters.get("sslrootcert") == "system":
            query_string = "?" + urlencode({"sslmode": "verify-full", "sslrootcert": "system"})
    address = _format_host_and_port(host, connection.info.port)
    return f"postgresql://{role}:{password}@{address}/{quote(connection.info.dbname, safe='')}{query_string}"


def remove_hub_member(hub: Hub, member: HubMember) -> None:
    """Delete a member with their events, and revoke their access."""
    connection = hub.connection
    role = Identifier(member.role)
    hub.execute_statement("DELETE FROM member WHERE id = %s", member.id)
    connection.execute(SQL("ALTER ROLE {} NOLOGIN PASSWORD NULL").format(role))
    connection.execute(SQL("REVOKE {} FROM {}").format(Identifier(hub.learners_role), role))
    # A role that owns an object cannot be dropped, but it can no longer log in.
    with suppress(DependentObjectsStillExist), connection.transaction():
        connection.execute(SQL("DROP ROLE {}").format(role))


def _format_host_and_port(address: str, default_port: int) -> str:
    """Format `HOST[:PORT]` for a URL. An IPv6 address has a port only if it is in brackets."""
    host, separator, port = address.rpartition(":")
    has_port = separator and port.isdecimal() and (":" not in host or host.endswith("]"))
    if not has_port:
        host = address
        port = str(default_port)
    return f"{format_url_host(host.strip('[]'))}:{port}"
