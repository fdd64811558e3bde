"""The pairs of words that a class confuses, from the members' events on the hub."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from flashmt.classroom.hub import Hub, HubCard
from flashmt.classroom.results import ConfusionReportRow
from flashmt.store.events import EventKind

_ACTIVE_CONFUSIONS_QUERY = f"""SELECT member_id, card_id, value, count(*) FROM event
    WHERE kind = {EventKind.CONFUSION} AND NOT EXISTS (
        SELECT 1 FROM event AS undo WHERE undo.kind = {EventKind.UNDO}
            AND (undo.member_id, undo.card_id, undo.value, undo.device)
            = (event.member_id, event.card_id, event.sequence, event.device))
    GROUP BY member_id, card_id, value"""


def load_class_confusions(
    hub: Hub, cards: Sequence[HubCard], deck_id: int | None
) -> list[ConfusionReportRow]:
    """Return the confused pairs of the published `cards`, by descending number of learners and confusions.

    Unless `deck_id` is None, at least one card of each pair is in that deck.
    """
    first_index_by_note_id: dict[int, int] = {}
    note_index_by_card_id = {
        card.id: first_index_by_note_id.setdefault(card.note_id, index) for index, card in enumerate(cards)
    }
    member_counts_by_pair: defaultdict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
    for member_id, *card_ids, count in hub.fetch_rows(_ACTIVE_CONFUSIONS_QUERY):
        indices = {note_index_by_card_id[card_id] for card_id in card_ids if card_id in note_index_by_card_id}
        if len(indices) == 2 and any(deck_id in (None, cards[index].deck_id) for index in indices):
            member_counts_by_pair[tuple(sorted(indices))][member_id] += count
    rows = [
        ConfusionReportRow(
            cards[index].front,
            cards[index].back,
            cards[other_index].front,
            cards[other_index].back,
            learners=len(member_counts),
            count=member_counts.total(),
        )
        for (index, other_index), member_counts in sorted(member_counts_by_pair.items())
    ]
    return sorted(rows, key=lambda row: (-row.learners, -row.count))
