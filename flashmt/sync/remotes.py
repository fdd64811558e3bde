"""The remotes that learners sync with: personal targets and class hubs.

A remote is a `Link` row. Its passwords are in a separate file that only the user can read.
"""

import json
from pathlib import Path

lazy from sqlmodel import select

from flashmt.config import read_config_file
from flashmt.files import write_atomically
from flashmt.store.database import Database
lazy from flashmt.store.models import Link
lazy from flashmt.store.orm import open_orm_session

PASSWORDS_FILE_NAME = "passwords.json"

# The stored values of `Link.role`.
PERSONAL_ROLE = "personal"
LEARNER_ROLE = "learner"
TEACHER_ROLE = "teacher"
ANKI_ROLE = "anki"


def list_remotes(db: Database, learner_id: int) -> list[Link]:
    """Return the learner's remotes, ordered by name."""
    with open_orm_session(db) as session:
        return list(session.exec(select(Link).where(Link.learner_id == learner_id).order_by(Link.name)))


def get_addresses_by_role(db: Database, learner_id: int) -> dict[str, str]:
    """Return one address for each role of the learner's remotes, without importing SQLModel."""
    return dict(db.fetch_rows("SELECT role, address FROM link WHERE learner_id = ?", learner_id))


def save_remote(db: Database, remote: Link, secrets: dict[str, str] | None = None) -> None:
    """Insert or update `remote`. If `secrets` is empty or None, those stored for its address are kept."""
    with db.transaction(), open_orm_session(db) as session:
        session.merge(remote)
        session.flush()
        if secrets:
            _write_passwords(db, _read_passwords(db) | {remote.address: secrets})


def remove_remote(db: Database, remote: Link) -> None:
    """Delete `remote`, and its passwords unless another learner uses the same address."""
    with db.transaction():
        db.execute("DELETE FROM link WHERE learner_id = ? AND address = ?", remote.learner_id, remote.address)
        prune_remotes(db)


def prune_remotes(db: Database) -> None:
    """Delete the remotes of removed learners, and the passwords that no remote uses."""
    with db.transaction():
        db.execute("DELETE FROM link WHERE learner_id IN (SELECT id FROM learner WHERE deleted)")
        secrets_by_address = _read_passwords(db)
        used_addresses = {address for (address,) in db.fetch_rows("SELECT address FROM link")}
        if secrets_by_address.keys() - used_addresses:
            kept_addresses = secrets_by_address.keys() & used_addresses
            _write_passwords(db, {address: secrets_by_address[address] for address in kept_addresses})


def get_remote_secrets(db: Database, address: str) -> dict[str, str]:
    """Return the secret connection parameters stored for `address`, or an empty dictionary."""
    return dict(_read_passwords(db).get(address, {}))


def _get_passwords_path(db: Database) -> Path:
    return db.path.with_name(PASSWORDS_FILE_NAME)


def _read_passwords(db: Database) -> dict[str, dict[str, str]]:
    return read_config_file(_get_passwords_path(db))


def _write_passwords(db: Database, secrets_by_address: dict[str, dict[str, str]]) -> None:
    write_atomically(_get_passwords_path(db), json.dumps(secrets_by_address, indent=2).encode(), mode=0o600)
