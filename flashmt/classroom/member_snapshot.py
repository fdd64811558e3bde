"""A member's memory state on a class's cards, computed only from their events on those cards."""

import struct
from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flashmt.classroom.hub import HubCard, HubFit
from flashmt.inference.distributions import PopulationPrior, load_bundled_prior
from flashmt.memory.arrays import FloatArray, IntArray
from flashmt.memory.kalman import LearnerPosterior, update_posterior
from flashmt.memory.model import MEMORY_MODEL_VERSION, MemoryState, predict_recall
from flashmt.memory.parameters import PARAMETER_SPECS, ModelParameters
from flashmt.memory.replay import replay_final_states
from flashmt.rating import Rating
from flashmt.scheduler.history import CardHistories

MEMBER_SNAPSHOT_FORMAT_VERSION = 1

_POSTERIOR_DRAW_COUNT = 32
_HORIZON_DAYS = np.array([0.0, 7, 30, 120, 1000])
_NEVER_DUE_DAY = 2**31 - 1

# The stored format: a header (format version, model version, day, parameter_mean, recall_sd), then the cards.
_HEADER_STRUCT = struct.Struct(f"<3i{len(PARAMETER_SPECS) + len(_HORIZON_DAYS)}d")
_CARD_DTYPE = np.dtype(
    [
        ("id", "<i8"),
        ("last_day", "<i4"),
        ("due_day", "<i4"),
        ("test_count", "<i4"),
        ("miss_count", "<i4"),
        ("difficulty_and_state", "<f4", 1 + len(MemoryState._fields)),
    ]
)

# Plausibility limits for a snapshot that a member uploaded.
_MAX_HEADER_VALUE = 50
_MAX_STATE_VALUE = 1e6
_MAX_DAY = 3_000_000


class ModelInputs(NamedTuple):
    """The leading arguments of `predict_recall`. The arrays have one element for each started card."""

    parameters: ModelParameters
    state: MemoryState
    difficulty: FloatArray


def parse_hub_prior(fit: HubFit) -> PopulationPrior | None:
    """Return the prior of `fit`, or None if there is no fit or it is for another version of the model."""
    try:
        return PopulationPrior.from_dict(fit.population) if fit.time else None
    except ValueError:
        return None


@dataclass(frozen=True)
class MemberSnapshot:
    """The summary that a member uploads, so that a report need not replay their events."""

    day: int
    """The study day on which it was computed."""
    parameter_mean: FloatArray
    """The posterior mean of the member's model parameters, shape `(len(PARAMETER_SPECS),)`."""
    recall_sd: FloatArray
    """The posterior SD of the mean recall of `cards`, at each of `_HORIZON_DAYS` after `day`."""
    cards: NDArray[Any]
    """One record of `_CARD_DTYPE` for each started card, ordered by id."""

    @classmethod
    def from_histories(
        cls, histories: CardHistories, hub_cards: Sequence[HubCard], fit: HubFit, day: int
    ) -> MemberSnapshot:
        """Replay a member's `histories` with the population and the card difficulties of the hub's fit."""
        population = (parse_hub_prior(fit) or load_bundled_prior()).population
        started_cards = [card for card in histories.card_progress if card.first_day is not None]
        cards = np.zeros(len(started_cards), _CARD_DTYPE)
        if not started_cards:
            return cls(day, population.mean, np.zeros(len(_HORIZON_DAYS)), cards)

        reviews = histories.reviews
        segment_indices = np.array([index for index in histories.active_segment_indices if index is not None])
        difficulty_by_id = {card.id: _get_started_card_difficulty(card) for card in hub_cards}
        difficulty = np.array(
            [difficulty_by_id.get(card_id, 0.0) for card_id in histories.segment_card_ids.tolist()]
        )
        deck_id_by_id = {card.id: card.deck_id for card in hub_cards}
        deck_ids = np.array(
            [deck_id_by_id.get(card_id, 0) for card_id in histories.segment_card_ids.tolist()]
        )
        prior = LearnerPosterior.from_population(population)
        posterior = update_posterior(prior, reviews, difficulty, population, day + 1, deck_ids)
        difficulty += posterior.get_deck_offsets(deck_ids)
        states = replay_final_states(posterior.parameters, reviews, difficulty)

        cards["id"] = [card.card_id for card in started_cards]
        cards["last_day"] = [card.last_day for card in started_cards]
        cards["due_day"] = [
            _NEVER_DUE_DAY if card.suspended or card.due is None else card.due for card in started_cards
        ]
        is_miss = reviews.is_scored & (reviews.rating == Rating.AGAIN)
        for field, is_counted in (("test_count", reviews.is_scored), ("miss_count", is_miss)):
            cards[field] = np.bincount(reviews.card[is_counted], minlength=len(difficulty))[segment_indices]
        cards["difficulty_and_state"] = np.column_stack([difficulty, *states])[segment_indices]

        # A state is valid only for the parameters that it was replayed with, so each draw is replayed too.
        draw_vectors = posterior.sample_parameters(_POSTERIOR_DRAW_COUNT).to_vector()
        draws = ModelParameters.from_vector(draw_vectors[..., None])
        draw_states = MemoryState(
            *(component[:, segment_indices] for component in replay_final_states(draws, reviews, difficulty))
        )
        elapsed_days = np.maximum(day - cards["last_day"], 0)
        recalls_by_horizon = (
            predict_recall(draws, draw_states, difficulty[segment_indices], elapsed_days + horizon_days)
            for horizon_days in _HORIZON_DAYS
        )
        recall_sd = np.array([recall.mean(axis=1).std() for recall in recalls_by_horizon])
        return cls(day, posterior.mean, recall_sd, cards)

    @classmethod
    def from_bytes(cls, data: bytes) -> MemberSnapshot | None:
        """Parse untrusted `data`. Return None if it is implausible, or of another format or model."""
        if len(data) < _HEADER_STRUCT.size or (len(data) - _HEADER_STRUCT.size) % _CARD_DTYPE.itemsize:
            return None
        format_version, model_version, day, *header_values = _HEADER_STRUCT.unpack_from(data)
        if (format_version, model_version) != (MEMBER_SNAPSHOT_FORMAT_VERSION, MEMORY_MODEL_VERSION):
            return None
        cards = np.frombuffer(data, _CARD_DTYPE, offset=_HEADER_STRUCT.size)
        is_plausible = (
            (np.abs(header_values) < _MAX_HEADER_VALUE).all()
            and (np.abs(cards["difficulty_and_state"]) < _MAX_STATE_VALUE).all()
            and ((cards["miss_count"] >= 0) & (cards["miss_count"] <= cards["test_count"])).all()
            and ((cards["last_day"] > 0) & (cards["last_day"] < _MAX_DAY)).all()
            and (np.diff(cards["id"]) > 0).all()
        )
        if not is_plausible:
            return None
        parameter_count = len(PARAMETER_SPECS)
        return cls(
            day, np.array(header_values[:parameter_count]), np.array(header_values[parameter_count:]), cards
        )

    def to_bytes(self) -> bytes:
        """Serialise the snapshot for the hub."""
        header = _HEADER_STRUCT.pack(
            MEMBER_SNAPSHOT_FORMAT_VERSION,
            MEMORY_MODEL_VERSION,
            self.day,
            *self.parameter_mean,
            *self.recall_sd,
        )
        return header + self.cards.tobytes()

    @property
    def model_inputs(self) -> ModelInputs:
        """The member's parameters, and each card's state and difficulty."""
        difficulty, *state = self.cards["difficulty_and_state"].T.astype(float)
        return ModelInputs(ModelParameters.from_vector(self.parameter_mean), MemoryState(*state), difficulty)

    def select_cards(self, mask: NDArray[np.bool_]) -> MemberSnapshot:
        """Return a copy with only the cards where `mask` is true."""
        return replace(self, cards=self.cards[mask])

    def compute_elapsed_days(self, day: int | IntArray) -> FloatArray:
        """Return the days from each card's last review to `day`, which is a scalar or one day a card."""
        return np.asarray(np.maximum(day - self.cards["last_day"], 0), dtype=float)

    def predict_recall(self, day: int | IntArray) -> FloatArray:
        """Return each card's recall on `day` (a scalar or one day a card), assuming no further reviews."""
        return np.asarray(np.nan_to_num(predict_recall(*self.model_inputs, self.compute_elapsed_days(day))))

    def interpolate_recall_sd(self, day: int) -> float:
        """Return the posterior SD of the mean recall on `day`."""
        return float(np.interp(day - self.day, _HORIZON_DAYS, self.recall_sd))


def _get_started_card_difficulty(card: HubCard) -> float:
    """Use the deck mean if only one member was tested: their answers are already in their own state."""
    return (card.difficulty or 0.0) if card.deck_mean is None else card.deck_mean
