"""`Card`: a card's content with one learner's progress."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np

from flashmt.progress import ignore_progress
from flashmt.rendering.fields import split_fields
from flashmt.rendering.notetype import NoteType
from flashmt.rendering.rendered_card import RenderedCard
from flashmt.rendering.renderer import render_card
from flashmt.scheduler.context import LearnerContext
from flashmt.scheduler.deck_config import DeckConfig
from flashmt.scheduler.knowledge import predict_known_probabilities
from flashmt.scheduler.memory_cache import MemoryCache, predict_stored_recalls
from flashmt.store.cards import LearnerCardRow
from flashmt.timing import convert_day_to_date
lazy from flashmt.rendering.entry_layout import render_gap_card
lazy from flashmt.study.answer_check import AnswerCheck, check_typed_answer


@dataclass
class CardBatch:
    """Cards that were loaded together. Their probabilities are computed together, at first use."""

    rows: list[LearnerCardRow]
    memory_cache: MemoryCache
    today: int
    context: LearnerContext

    @cached_property
    def recall_by_card_id(self) -> dict[int, float]:
        started_rows = [row for row in self.rows if row.progress.state is not None]
        if not started_rows:
            return {}
        last_days = np.array([row.progress.last_day or self.today for row in started_rows])
        probabilities = predict_stored_recalls(
            self.memory_cache.ensure_posterior(self.today),
            [row.progress.state or b"" for row in started_rows],
            np.array([row.difficulty for row in started_rows]),
            (self.today - last_days).clip(min=0),
        )
        return dict(zip([row.id for row in started_rows], probabilities.tolist(), strict=True))

    @cached_property
    def known_probability_by_card_id(self) -> dict[int, float]:
        card_ids = [row.id for row in self.rows if row.progress.first_day is None]
        probabilities = predict_known_probabilities(self.memory_cache.context, card_ids, ignore_progress)
        return dict(zip(card_ids, probabilities.tolist(), strict=True))


@dataclass(frozen=True)
class Card:
    """An immutable snapshot of a card. `Learner.card` returns its current state."""

    id: int
    note_id: int
    deck: str
    tags: tuple[str, ...]
    new: bool
    reviews: int
    lapses: int
    due: date | None
    suspended: bool
    flag: int
    """The learner's flag from 1 to 7, or 0 for none."""
    difficulty: float
    """The item difficulty, shared by all learners: 0 is average and higher is harder."""
    deck_config: DeckConfig = field(repr=False, compare=False)
    _row: LearnerCardRow = field(repr=False, compare=False)
    _note_type: NoteType = field(repr=False, compare=False)
    _batch: CardBatch = field(repr=False, compare=False)

    @classmethod
    def from_row(cls, row: LearnerCardRow, note_type: NoteType, config: DeckConfig, batch: CardBatch) -> Self:
        """Build the card for `row`, which must be one of `batch.rows`."""
        progress = row.progress
        return cls(
            id=row.id,
            note_id=row.note_id,
            deck=config.deck_name,
            tags=tuple(row.tags.split()),
            new=progress.first_day is None,
            reviews=progress.reviews,
            lapses=progress.lapses,
            due=convert_day_to_date(progress.due),
            suspended=bool(progress.suspended),
            flag=progress.flag,
            difficulty=row.item_difficulty,
            deck_config=config,
            _row=row,
            _batch=batch,
            _note_type=note_type,
        )

    @cached_property
    def rendered_card(self) -> RenderedCard:
        """Both sides as they are asked, with their styles, media and typed answer."""
        config = self.deck_config
        if not config.gap:
            return self.render_without_gap()
        return render_gap_card(
            self.render_without_gap(), config.languages, only_if_word_is_asked=config.direction == "both"
        )

    def render_without_gap(self) -> RenderedCard:
        """Render both sides, ignoring the deck's `gap` option."""
        fields = split_fields(self._row.fields)
        return render_card(self._note_type, fields, self._row.ordinal, tags=self.tags, deck=self.deck)

    @property
    def note_type(self) -> str:
        """The name of the note's type."""
        return self._note_type.name

    @property
    def template(self) -> str:
        """The name of the card's template, which Anki calls its card type."""
        return self._note_type.get_template(self._row.ordinal).name

    @property
    def front(self) -> str:
        return self.rendered_card.front.text

    @property
    def back(self) -> str:
        return self.rendered_card.back.text

    @property
    def requires_typed_answer(self) -> bool:
        """Whether the template or the deck's `typed` option asks for a typed answer."""
        rendered = self.rendered_card
        return rendered.typed_answer is not None or (self.deck_config.typed and bool(rendered.answer))

    def check_answer(self, text: str) -> AnswerCheck:
        """Compare the typed `text` with the answer, by the rules of the deck's language. Nothing is saved."""
        return check_typed_answer(self._batch.context, self._row, self.rendered_card, text)

    @property
    def recall(self) -> float | None:
        """Today's recall probability, or None if the card is new."""
        return self._batch.recall_by_card_id.get(self.id)

    @property
    def known_probability(self) -> float | None:
        """The probability that the learner already knows this new card, or None if it is started."""
        return self._batch.known_probability_by_card_id[self.id] if self.new else None
