"""Deck languages, word occurrences, and the deck options for vocabulary."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("deck", sa.Column("language", sa.String()))
    op.add_column("deck", sa.Column("native_language", sa.String()))
    op.add_column("deck", sa.Column("word_on_back", sa.Boolean()))
    op.add_column("deck", sa.Column("shared_occurrences", sa.String()))
    op.add_column("note", sa.Column("occurrences", sa.Float()))
    op.add_column("note", sa.Column("creator", sa.Integer()))
    op.create_index(
        "note_occurrences", "note", ["occurrences"], sqlite_where=sa.text("occurrences IS NOT NULL")
    )
    op.add_column("subscription", sa.Column("useful_first", sa.Boolean()))
    op.add_column("subscription", sa.Column("gap", sa.Boolean()))
    op.create_index("event_confusion", "event", ["learner_id", "value"], sqlite_where=sa.text("kind = 12"))
    op.add_column("progress", sa.Column("flag", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("note", sa.Column("display_text", sa.String()))
    op.create_table(
        "card_origin",
        sa.Column("card_id", sa.Integer(), primary_key=True),
        sa.Column("change_id", sa.Integer(), nullable=False),
    )
    op.execute(
        """CREATE TRIGGER card_first_update AFTER UPDATE OF change_id ON card
        WHEN NOT EXISTS (SELECT 1 FROM card_origin WHERE card_id = old.id)
        BEGIN INSERT INTO card_origin VALUES (old.id, old.change_id); END"""
    )
    op.create_table(
        "anki_note",
        sa.Column("learner_id", sa.Integer(), primary_key=True),
        sa.Column("anki_id", sa.Integer(), primary_key=True),
        *_build_integer_columns("note_id", "modified", "digest", "type_digest", "note_type_id"),
        sa.Column("fields", sa.String(), nullable=False),
        sa.Column("tags", sa.String(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("anki_note_local", "anki_note", ["learner_id", "note_id"], unique=True)
    op.create_table(
        "anki_card",
        sa.Column("learner_id", sa.Integer(), primary_key=True),
        sa.Column("anki_id", sa.Integer(), primary_key=True),
        *_build_integer_columns(
            "card_id", "ordinal", "anki_deck_id", "deck_id", "suspended", "flag", "signature"
        ),
        sqlite_with_rowid=False,
    )
    op.create_index("anki_card_local", "anki_card", ["learner_id", "card_id"], unique=True)


def _build_integer_columns(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.Integer(), nullable=False) for name in names]
