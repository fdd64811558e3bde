"""The `write_flags` stage of an import: converts a file's flags to one learner's events."""

from collections.abc import Mapping

from flashmt.formats.bundle import BundleFlag
from flashmt.scheduler.context import LearnerContext
from flashmt.store.events import IMPORT_DEVICE_ID, EventKind, EventRow, append_missing_events
from flashmt.store.import_events import count_cancelled_imports, list_flag_events
from flashmt.timing import compute_study_timestamp


def write_flags(context: LearnerContext, flags: Mapping[int, BundleFlag], card_ids: list[int]) -> None:
    """Set `flags`, whose keys are indices into `card_ids`. Call it inside a transaction.

    A flag that the learner changed here stays, unless the file's is newer and differs from the last import's.
    """
    last_events = {}
    imported_flags = {}
    for event in list_flag_events(context.db, context.learner_id):
        last_events[event.card_id] = event
        if event.device == IMPORT_DEVICE_ID:
            imported_flags[event.card_id] = event.value
    cancelled_counts = count_cancelled_imports(context.db, context.learner_id)
    rollover_hour = context.learner_row.day_starts
    events = []
    for card_index, (flag, time_ms) in flags.items():
        card_id = card_ids[card_index]
        sequence = time_ms
        if last := last_events.get(card_id):
            if flag in (last.value, imported_flags.get(card_id)) or time_ms < last.time:
                continue
            sequence = max(sequence, last.sequence + 1)
        # The events of an undone import keep their identity, so those that replace them need other sequences.
        sequence += cancelled_counts.get(card_id, 0)
        identity = context.learner_id, card_id, sequence, IMPORT_DEVICE_ID, EventKind.FLAG.value
        events.append(EventRow(*identity, *compute_study_timestamp(time_ms, rollover_hour), value=flag))
    append_missing_events(context.db, events)
