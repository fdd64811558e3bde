"""The reason why a word is started when it is, or is reviewed more or less often than others."""

import numpy as np

from flashmt.scheduler.day_state import DayState
from flashmt.scheduler.knowledge import get_zipf_frequencies, predict_known_probabilities
from flashmt.scheduler.new_card_order import OrderingRule, load_new_card_order
from flashmt.store.cards import LearnerCardRow

_MIN_NOTABLE_IMPORTANCE_RATIO = 1.5


def explain_new_card(day_state: DayState, card: LearnerCardRow) -> str:
    """Return the position of the new, unsuspended `card` among the new cards, and what determines it."""
    context = day_state.context
    groups = day_state.goal_groups
    if (group_index := groups.index_by_deck_id.get(card.deck_id)) is None:
        return "It is new, and its deck is not being studied."
    order = load_new_card_order(context, groups, group_index)
    rows = np.flatnonzero(order.cards.card_ids == card.id)
    if not len(rows) or order.rules[rows[0]] == OrderingRule.AUTHOR:
        return "It is new, and waits for its turn in the deck."
    rule = order.rules[rows[0]]
    if rule == OrderingRule.MANUAL_DUE_DAY:
        return "It is new, and its day was set by hand."
    position_text = f"It is number {rows[0] + 1:,} of {len(order.rules):,} new cards"
    [known_probability] = np.clip(predict_known_probabilities(context, [card.id]), 0.01, 0.99)
    known_text = f"the chance that you already know it is {known_probability:.0%}"
    if rule == OrderingRule.PROBABLY_KNOWN:
        return f"{position_text}. It waits for the others, because {known_text}."
    return f"{position_text}, by what it adds: {_describe_frequency(day_state, card)}, and {known_text}."


def explain_started_card(day_state: DayState, card: LearnerCardRow) -> str:
    """Return how the occurrences or frequency of the started `card` affect its study, or ""."""
    context = day_state.context
    weights = day_state.goal_groups.card_weights
    if not _has_occurrences(day_state, card):
        is_useful_first = context.deck_configs.by_id[card.deck_id].useful_first
        if is_useful_first and not np.isnan(get_zipf_frequencies(context, [card.id])[0]):
            return f"Its deck begins useful words first, and {_describe_frequency(day_state, card)}."
        return ""
    [importance] = weights.compute_note_importance(np.array([card.deck_id]), np.array([card.note_id]))
    if weights.filter_known_words([card.id]):
        effect = ". You knew it at first sight, so it gets little time"
    elif importance > _MIN_NOTABLE_IMPORTANCE_RATIO:
        effect = ", more than its deck's average word, so it is reviewed sooner"
    elif importance < 1 / _MIN_NOTABLE_IMPORTANCE_RATIO:
        effect = ", less than its deck's average word, so it is reviewed later"
    else:
        effect = ", about as often as its deck's average word"
    return f"{_describe_frequency(day_state, card).capitalize()}{effect}."


def _has_occurrences(day_state: DayState, card: LearnerCardRow) -> bool:
    weights = day_state.goal_groups.card_weights
    return card.deck_id in weights.scale_by_deck_id and not np.isnan(
        weights.get_occurrence_counts(card.note_id)
    )


def _describe_frequency(day_state: DayState, card: LearnerCardRow) -> str:
    """Return a clause with the card's occurrence count, or else with its frequency in the language."""
    if _has_occurrences(day_state, card):
        count = float(day_state.goal_groups.card_weights.get_occurrence_counts(card.note_id))
        if count == 0:
            return "it does not occur in your texts"
        count_text = f"{count:,.0f}" if count >= 100 else f"{count:.3g}"
        return f"it occurs {'once' if count == 1 else f'{count_text} times'} in your texts"
    [zipf_frequency] = get_zipf_frequencies(day_state.context, [card.id])
    if not zipf_frequency:
        return "it is too rare to be in the language's frequency list"
    # A Zipf frequency is the base-10 logarithm of the occurrences per billion words.
    return f"it occurs about once in {float(f'{10 ** (9 - zipf_frequency):.1g}'):,.0f} words"
