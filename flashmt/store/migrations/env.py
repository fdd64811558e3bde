"""Alembic's entry point. `schema.migrate_database` supplies the connection."""

from alembic import context
from sqlmodel import SQLModel

import flashmt.store.models  # noqa: F401  (fills the metadata)

# SQLite alters most things by copying the table, which Alembic calls batch mode.
context.configure(
    context.config.attributes["connection"], target_metadata=SQLModel.metadata, render_as_batch=True
)
context.run_migrations()
