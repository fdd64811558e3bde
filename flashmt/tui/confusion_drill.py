"""The study session that interleaves confused pairs."""

from collections import deque
from typing import override

from flashmt.errors import FlashmtError
from flashmt.rating import Rating
from flashmt.scheduler.answering import UndoResult
from flashmt.study.cards import Card
from flashmt.study.learner import Learner
from flashmt.tui.session import DrillSession, StudySession


class ConfusionDrillSession(DrillSession):
    """A drill of the confused pairs with a card in `deck`. A card is in its queue more than once."""

    def __init__(self, learner: Learner, deck: str | None = None) -> None:
        if not (cards := learner.confusions.select_drill(deck=deck)):
            raise FlashmtError("There is nothing to drill: no words have been confused.")
        super().__init__(learner, [card.id for card in cards], "confused words")
        self._previous_queues: list[tuple[int, deque[int]]] = []
        """For each action, its card id and the queue before it."""

    @override
    def grade_card(self, card: Card, rating: int, seconds: float, confused_with: int | None = None) -> None:
        StudySession.grade_card(self, card, rating, seconds, confused_with)
        queue = self._pending_card_ids
        self._previous_queues.append((card.id, queue.copy()))
        if card.id in queue:
            queue.remove(card.id)
        if rating <= Rating.AGAIN and card.id not in queue:
            queue.append(card.id)

    @override
    def undo_last_action(self) -> UndoResult | None:
        result = StudySession.undo_last_action(self)
        last_card_ids = [card_id for card_id, _ in self._previous_queues[-1:]]
        if result and result.action != "confusion" and result.card_ids == last_card_ids:
            _, self._pending_card_ids = self._previous_queues.pop()
        return result

    @override
    def _remove_pending_card(self, card_id: int) -> None:
        queue = self._pending_card_ids
        self._previous_queues.append((card_id, queue))
        self._pending_card_ids = deque(other_id for other_id in queue if other_id != card_id)
