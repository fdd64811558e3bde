"""The notices of a sync, built from the results of its stages."""

import shlex
from collections.abc import Collection, Iterator, Sequence

from flashmt.rendering.fields import convert_html_to_text, split_fields
from flashmt.store.database import Database
from flashmt.store.decks import get_deck_name
from flashmt.store.notes import get_note_rows, list_note_ids_for_cards
from flashmt.sync.merge import CONFLICT_TAG
from flashmt.sync.results import MergeResult, StageResult, TransferCounts
from flashmt.text import pluralize

_MAX_EXAMPLE_COUNT = 3
_MAX_EXAMPLE_LENGTH = 40


def summarize_merge(db: Database, result: MergeResult) -> StageResult:
    """Return the received counts of `result`, and a notice for each kind of conflict in it."""
    return StageResult(
        received=TransferCounts(events=result.event_count, rows=result.row_count),
        notices=list(_iter_merge_notices(db, result)),
    )


def format_other_learners_notice(learner_names: Sequence[str]) -> str:
    """Format the notice that a target has no changeset of this learner, but has some of `learner_names`."""
    quoted_names = ", ".join(f"“{name}”" for name in learner_names)
    option_value = shlex.quote(learner_names[0]) if len(learner_names) == 1 else "NAME"
    return (
        f"This target also holds the study of {quoted_names}, which stays apart from yours. "
        f"If that is you, name the target again and add --as {option_value}."
    )


def format_unreadable_changesets_notice(changeset_count: int) -> str:
    """Format the notice that `changeset_count` changesets were corrupt or had disappeared."""
    return (
        f"{pluralize(changeset_count, 'changeset')} could not be read. The computers that have its "
        "contents send them again at their next sync."
    )


def format_unowned_decks_notice(deck_names: Sequence[str]) -> str:
    """Format the notice that `deck_names` were not uploaded, because they are no learner's."""
    examples = ", ".join(f"“{name}”" for name in deck_names[:_MAX_EXAMPLE_COUNT])
    return (
        "Other learners use this collection, so only the decks that you subscribed to, added or answered are "
        f"uploaded. Not uploaded: {examples}{' and more' if len(deck_names) > _MAX_EXAMPLE_COUNT else ''}."
    )


def _iter_merge_notices(db: Database, result: MergeResult) -> Iterator[str]:
    if note_count := len(result.conflict_note_ids):
        yield (
            f"{pluralize(note_count, 'note')} edited in two places now "
            f"{'holds' if note_count == 1 else 'hold'} both texts: "
            f"{format_note_examples(db, result.conflict_note_ids)}. "
            f"Search for tag:{CONFLICT_TAG} to tidy up."
        )
    if card_count := len(result.undeleted_card_ids):
        note_ids = list_note_ids_for_cards(db, result.undeleted_card_ids)
        yield (
            f"Kept {pluralize(card_count, 'card')} deleted in one place but studied, edited or "
            f"restored in another: {format_note_examples(db, note_ids)}."
        )
    for deck_id in sorted(result.conflict_deck_ids):
        subject = (
            f"The name, goal or options of “{get_deck_name(db, deck_id)}”" if deck_id else "Your settings"
        )
        yield f"{subject} were changed in two places. Where they differ, the later change holds."
    for old_name, new_name in result.new_name_by_old_name.items():
        yield f"Two decks or media files were called “{old_name}”. One is now “{new_name}”."
    if result.deferred_changeset_count:
        yield (
            f"{pluralize(result.deferred_changeset_count, 'changeset')} could not be merged yet, since an "
            "earlier one has not arrived. Sync your other computers, and then this one again."
        )


def format_note_examples(db: Database, note_ids: Collection[int]) -> str:
    """Quote the start of the first few notes of `note_ids`."""
    notes = get_note_rows(db, sorted(note_ids)[:_MAX_EXAMPLE_COUNT])
    fronts = (convert_html_to_text(split_fields(note.fields)[0]) for note in notes)
    examples = ", ".join(f"“{' '.join(front.split())[:_MAX_EXAMPLE_LENGTH]}”" for front in fronts)
    return f"{examples} and more" if len(note_ids) > _MAX_EXAMPLE_COUNT else examples
