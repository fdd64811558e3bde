"""Learners and their deck subscriptions.

Writes use SQLModel. Reads use prepared SQL, because they are on the path to the first card.
"""

import json
from datetime import date
from typing import NamedTuple

from flashmt.store.database import Database
lazy from flashmt.store.models import Learner, Subscription
lazy from flashmt.store.orm import upsert_orm_row


class LearnerRow(NamedTuple):
    """The columns of `models.Learner`, without the sync columns."""

    id: int
    name: str
    day_starts: int
    minutes: float | None
    weekdays: list[float]


LEARNER_COLUMNS = ("id", "name", "day_starts", "minutes", "weekdays")
"""The SQL columns, in the order of the fields of `LearnerRow`."""


class SubscriptionRow(NamedTuple):
    """The columns of `models.Subscription`, without the key and the sync columns."""

    chosen: bool | None
    recall: float | None
    new_per_day: int | None
    minutes: float | None
    direction: str | None
    typed: bool | None
    teach_first: bool | None
    useful_first: bool | None
    gap: bool | None
    exam: date | None


SUBSCRIPTION_COLUMNS = (
    "chosen",
    "recall",
    "new_per_day",
    "minutes",
    "direction",
    "typed",
    "teach_first",
    "useful_first",
    "gap",
    "exam",
)
"""The SQL columns, in the order of the fields of `SubscriptionRow`."""


def list_learners(db: Database) -> list[LearnerRow]:
    """Return the undeleted learners, ordered by name."""
    return _select_learners(db, "NOT deleted ORDER BY name")


def get_learner_row(db: Database, learner_id: int) -> LearnerRow:
    """Return the learner `learner_id`, who must exist but may be deleted."""
    return _select_learners(db, "id = ?", learner_id)[0]


def _select_learners(db: Database, condition: str, *parameters: object) -> list[LearnerRow]:
    rows = db.fetch_rows(f"SELECT {', '.join(LEARNER_COLUMNS)} FROM learner WHERE {condition}", *parameters)
    return [LearnerRow._make((*row, json.loads(weekdays))) for *row, weekdays in rows]


def get_subscriptions(db: Database, learner_id: int) -> dict[int, SubscriptionRow]:
    """Return the learner's subscriptions, by deck id."""
    rows = db.fetch_rows(
        f"""SELECT deck_id, {", ".join(SUBSCRIPTION_COLUMNS)} FROM subscription
        WHERE learner_id = ? AND NOT deleted""",
        learner_id,
    )
    return {
        deck_id: SubscriptionRow._make((*row, exam and date.fromisoformat(exam)))
        for deck_id, *row, exam in rows
    }


def upsert_learner(db: Database, learner_id: int, **values: object) -> None:
    """Set the columns `values` of a learner, inserting or undeleting the row if necessary."""
    upsert_orm_row(db, Learner, {"id": learner_id}, values)


def upsert_subscription(db: Database, learner_id: int, deck_id: int, **values: object) -> None:
    """Set the columns `values` of a subscription, inserting or undeleting the row if necessary."""
    upsert_orm_row(db, Subscription, {"learner_id": learner_id, "deck_id": deck_id}, values)


def get_started_deck_ids(db: Database, learner_id: int) -> set[int]:
    """Return the decks in which the learner has started an undeleted card."""
    rows = db.fetch_rows(
        """SELECT DISTINCT deck_id FROM progress JOIN card ON card.id = card_id
        WHERE learner_id = ? AND first_day IS NOT NULL AND NOT deleted""",
        learner_id,
    )
    return {deck_id for (deck_id,) in rows}
