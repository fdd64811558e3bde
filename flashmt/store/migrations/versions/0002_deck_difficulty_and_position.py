"""Each deck's mean difficulty, for the cards that no fit has seen, and an index of cards by position."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "deck_difficulty",
        sa.Column("deck_id", sa.Integer(), nullable=False),
        sa.Column("mean", sa.Float(), nullable=False),
        sa.PrimaryKeyConstraint("deck_id"),
    )
    op.execute(
        """INSERT INTO deck_difficulty SELECT deck_id, avg(coalesce(deck_mean, difficulty))
        FROM item JOIN card ON card.id = card_id GROUP BY deck_id"""
    )
    op.create_index(op.f("ix_card_position"), "card", ["position"], unique=False)
