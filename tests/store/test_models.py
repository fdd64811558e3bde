"""The row classes of the prepared SQL must agree with the SQLModel tables."""

from inspect import signature

import pytest

from flashmt.store import models
from flashmt.store.decks import DECK_COLUMNS, DeckRow
from flashmt.store.events import EVENT_COLUMNS, EventRow
from flashmt.store.fits import ItemRow
from flashmt.store.learners import LEARNER_COLUMNS, SUBSCRIPTION_COLUMNS, LearnerRow, SubscriptionRow
from flashmt.store.notes import CARD_COLUMNS, NOTE_COLUMNS, CardRow, NoteRow
from flashmt.store.progress import PROGRESS_COLUMNS, ProgressRow

SYNC_COLUMNS = {"change_id", "deleted"}


def get_field_names(row_class):
    return tuple(signature(row_class).parameters)


@pytest.mark.parametrize(
    ("row_class", "model", "omitted_columns"),
    [
        (CardRow, models.Card, SYNC_COLUMNS),
        (DeckRow, models.Deck, SYNC_COLUMNS),
        (EventRow, models.Event, {"id"}),
        (ItemRow, models.Item, {"pooled"}),
        (LearnerRow, models.Learner, SYNC_COLUMNS),
        (NoteRow, models.Note, SYNC_COLUMNS | {"display_text"}),
        (ProgressRow, models.Progress, set()),
        (SubscriptionRow, models.Subscription, SYNC_COLUMNS | {"learner_id", "deck_id"}),
    ],
)
def test_row_fields_match_table_columns(row_class, model, omitted_columns):
    column_names = {column.name for column in model.__table__.columns}
    assert set(get_field_names(row_class)) == column_names - omitted_columns


@pytest.mark.parametrize(
    ("row_class", "columns"),
    [
        (CardRow, CARD_COLUMNS),
        (DeckRow, DECK_COLUMNS),
        (EventRow, EVENT_COLUMNS),
        (LearnerRow, LEARNER_COLUMNS),
        (NoteRow, NOTE_COLUMNS),
        (ProgressRow, PROGRESS_COLUMNS),
        (SubscriptionRow, SUBSCRIPTION_COLUMNS),
    ],
)
def test_row_fields_match_selected_column_order(row_class, columns):
    assert get_field_names(row_class) == columns
