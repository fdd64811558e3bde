"""The results of a merge, of one stage of a sync, and of a whole sync."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from flashmt.text import pluralize


class CardAnswerCounts(NamedTuple):
    """How many answers to one card a device's event log holds."""

    card_id: int
    own_count: int
    """Answers by the learner who syncs."""
    others_count: int
    """Answers by the device's other learners."""


@dataclass
class MergeResult:
    """What a merge wrote to the collection, and which conflicts it resolved."""

    event_count: int = 0
    row_count: int = 0
    """Inserted or updated rows of the synced tables, except media rows."""
    deferred_changeset_count: int = 0
    """Changesets that were not applied because they refer to rows of a missing changeset."""
    stale_note_ids: set[int] = field(default_factory=set)
    """Notes whose merged fields neither side had, so that their derived columns need recomputing."""
    conflict_note_ids: set[int] = field(default_factory=set)
    """Notes that now hold two concurrent edits of one field."""
    undeleted_card_ids: set[int] = field(default_factory=set)
    """Cards that one side had deleted and that the merge kept."""
    undeleted_note_ids: set[int] = field(default_factory=set)
    conflict_deck_ids: set[int] = field(default_factory=set)
    """Decks whose name or options both sides changed. The id 0 stands for the learner's own settings."""
    new_name_by_old_name: dict[str, str] = field(default_factory=dict)
    """Decks and media files that were renamed because of a name collision."""
    was_deleted_by_card_id: dict[int, bool] = field(default_factory=dict)
    """For each card that a changeset deleted or undeleted, its `deleted` flag before the merge."""
    remote_answer_counts: list[CardAnswerCounts] = field(default_factory=list)
    """The answer counts that came with the tombstones of cards."""

    @classmethod
    def from_parts(cls, parts: Iterable[MergeResult]) -> Self:
        """Combine the results of consecutive merges, given oldest first."""
        combined = cls()
        for part in parts:
            combined.event_count += part.event_count
            combined.row_count += part.row_count
            combined.deferred_changeset_count += part.deferred_changeset_count
            combined.stale_note_ids |= part.stale_note_ids
            combined.conflict_note_ids |= part.conflict_note_ids
            combined.undeleted_card_ids |= part.undeleted_card_ids
            combined.undeleted_note_ids |= part.undeleted_note_ids
            combined.conflict_deck_ids |= part.conflict_deck_ids
            combined.new_name_by_old_name |= part.new_name_by_old_name
            combined.remote_answer_counts += part.remote_answer_counts
            for card_id, was_deleted in part.was_deleted_by_card_id.items():
                combined.was_deleted_by_card_id.setdefault(card_id, was_deleted)
        return combined


@dataclass(frozen=True)
class TransferCounts:
    """How many events, rows and media files were transferred in one direction."""

    events: int = 0
    rows: int = 0
    """Inserted or updated rows of the synced tables, except media rows."""
    media: int = 0

    def __add__(self, other: TransferCounts) -> TransferCounts:
        return TransferCounts(self.events + other.events, self.rows + other.rows, self.media + other.media)


@dataclass(frozen=True)
class SyncConfirmation:
    """Changes that a sync with Anki makes only after the user has confirmed them."""

    description: str
    deleted_card_ids: frozenset[int] = frozenset()
    """The cards to delete in Anki. It is empty for the confirmation of a first sync."""


@dataclass(frozen=True)
class StageResult:
    """What one committed stage of a sync transferred, and its notices."""

    sent: TransferCounts = TransferCounts()
    received: TransferCounts = TransferCounts()
    notices: Sequence[str] = ()
    confirmation: SyncConfirmation | None = None


@dataclass(frozen=True)
class SyncResult:
    """The result of a sync with one remote."""

    label: str
    sent: TransferCounts = TransferCounts()
    received: TransferCounts = TransferCounts()
    notices: list[str] = field(default_factory=list)
    """Messages for the user, such as a conflict between two edits of one note."""
    error: str | None = None
    """Why the sync stopped. The stages before the error stay committed, and the next sync does the rest."""
    confirmation: SyncConfirmation | None = None
    """What was left undone because it is not confirmed."""

    @classmethod
    def from_stages(cls, label: str, stages: Sequence[StageResult]) -> Self:
        """Sum the counts of `stages` and concatenate their notices."""
        return cls(
            label,
            sent=sum((stage.sent for stage in stages), TransferCounts()),
            received=sum((stage.received for stage in stages), TransferCounts()),
            notices=[notice for stage in stages for notice in stage.notices],
            confirmation=next((stage.confirmation for stage in stages if stage.confirmation), None),
        )

    def combine_with(self, later: SyncResult) -> SyncResult:
        """Return `later`, the next result for the same remote, with this one's counts and notices added."""
        return replace(
            later,
            sent=self.sent + later.sent,
            received=self.received + later.received,
            notices=list(dict.fromkeys(self.notices + later.notices)),
        )

    @property
    def summary(self) -> str:
        """One line with the label and the counts."""
        text_by_direction = {
            "sent": _format_transfer_counts(self.sent),
            "received": _format_transfer_counts(self.received),
        }
        transfers = "; ".join(f"{direction} {text}" for direction, text in text_by_direction.items() if text)
        status = "not synced" if self.error or self.confirmation else "up to date"
        return f"{self.label}: {transfers or status}."


def _format_transfer_counts(counts: TransferCounts) -> str:
    count_by_noun = {"study event": counts.events, "change": counts.rows, "media file": counts.media}
    return ", ".join(pluralize(count, noun) for noun, count in count_by_noun.items() if count)
