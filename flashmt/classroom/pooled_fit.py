"""Fit the hierarchical model to the pooled answers of a hub's members."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flashmt.classroom.content import convert_to_local_id
from flashmt.classroom.hub import KNOWLEDGE_KEY, Hub, HubCard
from flashmt.classroom.members import list_hub_members
from flashmt.classroom.records import fetch_member_events_by_card, save_hub_fit, try_acquire_hub_fit_lock
from flashmt.errors import FlashmtError
from flashmt.inference.dataset import ReviewDataset
from flashmt.inference.distributions import load_bundled_prior
from flashmt.progress import ProgressCallback, scale_progress
from flashmt.scheduler.history import build_card_histories
from flashmt.scheduler.knowledge_fitting import (
    extract_first_answers,
    fit_first_answers,
    load_difficulty_features,
)
from flashmt.scheduler.training_data import build_training_dataset
from flashmt.store.database import Database
from flashmt.store.knowledge import FirstAnswers
from flashmt.timing import StudyTimestamp
lazy from flashmt.inference.fit import fit_model


@dataclass(frozen=True)
class PooledFit:
    """The size of the data that a pooled fit used."""

    learner_count: int
    tested_card_count: int
    """The cards on which at least one member was tested."""
    answer_count: int


def run_pooled_fit(db: Database, hub: Hub, now: StudyTimestamp, report: ProgressCallback) -> PooledFit:
    """Fit the model and save the result on the hub. A failed fit leaves the previous result in place.

    The words of the published cards are read from the teacher's collection `db`.
    """
    if not try_acquire_hub_fit_lock(hub):
        raise FlashmtError(f"Another fit of the class “{hub.name}” is running.")
    cards, first_answers, dataset = _load_training_data(hub, scale_progress(report, 0, 0.1))
    split_fraction = 0.3 if dataset else 1.0
    knowledge = fit_first_answers(db, first_answers, scale_progress(report, 0.1, split_fraction))
    document = {KNOWLEDGE_KEY: knowledge.data_by_language}
    if dataset is None:
        if not knowledge.answer_count:
            raise FlashmtError("There is nothing to fit until a learner has synced a second day's answers.")
        save_hub_fit(hub, now.time, document, [])
        return PooledFit(knowledge.learner_count, knowledge.item_count, knowledge.answer_count)

    local_ids = np.array([convert_to_local_id(hub, card.id) for card in cards])
    dataset = dataset.with_item_features(load_difficulty_features(db, first_answers, local_ids))
    posterior = fit_model(dataset, load_bundled_prior(), scale_progress(report, split_fraction, 1))
    is_tested = np.bincount(dataset.item_index[dataset.is_card_scored], minlength=len(cards)) > 0
    has_one_member = is_tested & ~dataset.is_item_shared
    deck_mean = np.where(has_one_member, posterior.item_prior_difficulty, np.array(None))
    items = zip(
        [card.id for card in cards],
        posterior.item_difficulty.tolist(),
        posterior.item_difficulty_sd.tolist(),
        deck_mean.tolist(),
        strict=True,
    )
    save_hub_fit(hub, now.time, posterior.prior.to_dict() | document, list(items))
    return PooledFit(dataset.learner_count, int(is_tested.sum()), len(dataset.reviews))


def _load_training_data(
    hub: Hub, report: ProgressCallback
) -> tuple[Sequence[HubCard], list[FirstAnswers], ReviewDataset | None]:
    """Return the published cards, each member's first answers, and the reviews, if any is scored.

    The first answers have the teacher's card ids. The dataset's item indices refer to the published cards.
    """
    member_histories = []
    first_answers = []
    with hub.open_read_transaction():
        cards = hub.list_cards()
        members = list_hub_members(hub)
        for member_index, member in enumerate(members):
            report("Fetching answers", member_index / len(members))
            histories = build_card_histories(fetch_member_events_by_card(hub, member.id))
            answers = extract_first_answers(histories)
            local_ids = [convert_to_local_id(hub, card_id) for card_id in answers.card_ids.tolist()]
            first_answers.append(answers._replace(card_ids=np.array(local_ids, np.int64)))
            if histories.reviews.is_scored.any():
                member_histories.append(histories)
    if not member_histories:
        return cards, first_answers, None
    card_ids = np.array([card.id for card in cards])
    deck_ids = np.array([card.deck_id for card in cards])
    dataset = build_training_dataset(member_histories, card_ids, np.arange(len(cards)), deck_ids)
    return cards, first_answers, dataset
