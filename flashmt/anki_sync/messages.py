"""The confirmations and notices of a sync with Anki."""

from collections.abc import Iterator

from flashmt.anki_sync.pull import PullResult
from flashmt.anki_sync.push_plan import PushPlan
from flashmt.anki_sync.session import AnkiSession
from flashmt.formats.bundle import RESET_PSEUDO_RATING
from flashmt.store.notes import list_note_ids_for_cards
from flashmt.sync.notices import format_note_examples, summarize_merge
from flashmt.sync.results import MergeResult, StageResult, SyncConfirmation, TransferCounts
from flashmt.text import escape_control_characters, pluralize

_MAX_DECK_NAME_COUNT = 5


def describe_first_sync(session: AnkiSession, pull: PullResult, plan: PushPlan) -> SyncConfirmation:
    """Describe the changes of a previewed first sync."""
    anki_changes = _join_counts(
        ("add {}", len(plan.new_notes), "note"),
        ("add {}", sum(row.rating != RESET_PSEUDO_RATING for row in plan.revlog_rows), "answer"),
        ("add {}", len(plan.media_names), "media file"),
        ("edit {}", len(plan.note_edits), "note"),
        ("move {}", len(plan.deck_ids_by_moved_card), "card"),
        ("set the suspension or flag of {}", len(plan.statuses.keys() - pull.status_card_ids), "card"),
    )
    local_changes = _join_counts(
        ("add {}", len(pull.notes.added_ids), "note"),
        ("add {}", pull.answer_count, "answer"),
        ("add {}", pull.media_count, "media file"),
        ("edit {}", len(pull.notes.edited_ids), "note"),
        ("move {}", pull.moved_count, "card"),
        ("set the suspension or flag of {}", len(pull.status_card_ids), "card"),
        ("delete {} that Anki has deleted", len(pull.deletions.deleted_ids), "card"),
    )
    if pull.notes.goal_notices:
        local_changes.append("set goals from Anki's deck options")
    due_change = "replace the due dates of begun cards with flashmt's"
    lines = [
        f"The first sync with {session.profile.path} would",
        f"- in Anki: {', '.join([*anki_changes, due_change])}",
        f"- in flashmt: {', '.join(local_changes) or 'change nothing'}",
    ]
    if deck_names := sorted({plan.anki_deck_names[card.deck_id] for card in plan.new_cards}):
        examples = ", ".join(f"“{name}”" for name in deck_names[:_MAX_DECK_NAME_COUNT])
        lines.append(
            f"Anki's new cards go to {examples}{' and more' * (len(deck_names) > _MAX_DECK_NAME_COUNT)}."
        )
    lines.append("Anki's collection is backed up first. A deletion in Anki needs its own confirmation.")
    return SyncConfirmation("\n".join(map(escape_control_characters, lines)))


def describe_deletions(session: AnkiSession, plan: PushPlan) -> SyncConfirmation:
    """Describe the deletions of `plan`."""
    card_ids = plan.deleted_card_ids
    examples = format_note_examples(session.db, list_note_ids_for_cards(session.db, card_ids))
    text = f"Anki still has {pluralize(len(card_ids), 'card')} deleted in flashmt: {examples}."
    if plan.disabled_cards:
        text += f" {len(plan.disabled_cards):,} would be suspended instead, since the note remains."
    return SyncConfirmation(escape_control_characters(text), card_ids)


def summarize_pull(session: AnkiSession, pull: PullResult) -> StageResult:
    """Return the counts and the notices of `pull`."""
    notes, deletions = pull.notes, pull.deletions
    conflicts = MergeResult(
        conflict_note_ids=notes.conflict_ids,
        undeleted_card_ids={*pull.undeleted_card_ids, *deletions.kept_ids},
    )
    notices = list(summarize_merge(session.db, conflicts).notices)
    notices += [f"{text[:1].upper()}{text[1:]}." for text in map(str, notes.goal_notices)]
    if count := len(deletions.deleted_ids):
        notices.append(
            f"Deleted {pluralize(count, 'card')} that Anki has deleted. `flashmt deleted` lists them."
        )
    if count := len(deletions.missing_ids):
        notices.append(f"Anki lacks {pluralize(count, 'card')} that it has not deleted. They are sent again.")
    row_count = len(notes.added_ids) + len(notes.edited_ids) + len(deletions.deleted_ids) + pull.moved_count
    event_count = pull.answer_count + len(pull.status_card_ids)
    return StageResult(received=TransferCounts(event_count, row_count, pull.media_count), notices=notices)


def summarize_push(plan: PushPlan) -> StageResult:
    """Return the counts and the notices of the written `plan`."""
    sent = TransferCounts(len(plan.revlog_rows), plan.change_count, len(plan.media_names))
    return StageResult(sent=sent, notices=list(_iter_push_notices(plan)))


def _iter_push_notices(plan: PushPlan) -> Iterator[str]:
    if plan.rejected_note_count:
        yield f"Not sent: {pluralize(plan.rejected_note_count, 'note')} whose card templates Anki rejects."
    if plan.unmapped_field_names:
        names = ", ".join(f"“{name}”" for name in sorted(plan.unmapped_field_names))
        yield f"Not sent: the text of {names}. Adding a field would force a one-way sync of Anki."


def _join_counts(*entries: tuple[str, int, str]) -> list[str]:
    """Format each template with its count and noun, unless the count is 0."""
    return [template.format(pluralize(count, noun)) for template, count, noun in entries if count]
