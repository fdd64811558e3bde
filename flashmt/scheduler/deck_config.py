"""A learner's goal and options for each deck, with inheritance from parent decks resolved."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, cast
lazy from difflib import get_close_matches

from flashmt.errors import FlashmtError
from flashmt.language.detection import DeckLanguages
from flashmt.store.cards import CardScope
from flashmt.store.database import Database
from flashmt.store.decks import DeckRow, get_deck_key, insert_reverse_cards, list_decks
from flashmt.store.languages import get_deck_languages
from flashmt.store.learners import SubscriptionRow, get_subscriptions, list_learners
from flashmt.store.scheduling import list_main_sources

StudyDirection = Literal["forward", "reverse", "both"]


@dataclass(frozen=True)
class Goal:
    """A deck's study goal. The planner chooses the value of each field that is None."""

    recall: float | None = None
    new_per_day: int | None = None
    minutes: float | None = None
    exam: date | None = None


@dataclass(frozen=True)
class DeckConfig:
    """The effective options of one deck for one learner."""

    deck_id: int
    deck_name: str
    is_studied: bool
    goal: Goal
    goal_deck_id: int
    """The deck that `goal` is set on. Its sub-decks share its daily limits.

    Without a goal it is the top-level deck, or the first top-level deck without a goal from the same file.
    """
    direction: StudyDirection
    typed: bool
    teach_first: bool
    overridden_goals: tuple[tuple[int, Goal], ...] = ()
    """The `goal_deck_id` and `goal` of each ancestor that `goal` overrides, outermost first."""
    useful_first: bool = False
    """Whether new cards without occurrence counts are ordered by their frequency in the language."""
    gap: bool = False
    """Whether a word is asked as a gap in its example sentence."""
    languages: DeckLanguages = DeckLanguages()  # noqa: RUF009


class DeckConfigs:
    """The `DeckConfig` of every deck for one learner. In `by_id`, each deck precedes its sub-decks."""

    def __init__(
        self, db: Database, learner_id: int, goal_overrides: Mapping[int, Goal] | None = None
    ) -> None:
        """Load the configs. `goal_overrides`, by deck id, replaces the stored goals of those decks."""
        decks = list_decks(db)
        subscriptions = get_subscriptions(db, learner_id)
        goals = {
            deck_id: Goal(row.recall, row.new_per_day, row.minutes, row.exam)
            for deck_id, row in subscriptions.items()
        } | dict(goal_overrides or {})
        goals = {deck_id: goal for deck_id, goal in goals.items() if goal != Goal()}
        default_goal_deck_ids = _group_decks_by_source(db, decks, goals)
        languages_by_id = get_deck_languages(db)
        self.has_subscriptions = any(
            subscriptions[deck.id].chosen for deck in decks if deck.id in subscriptions
        )
        """If false, every deck is studied by default."""
        self.by_id: dict[int, DeckConfig] = {}
        self._by_key: dict[tuple[str, ...], DeckConfig] = {}
        self._subtree_by_key: defaultdict[tuple[str, ...], list[DeckConfig]] = defaultdict(list)
        for deck in decks:
            key = get_deck_key(deck.name)
            parent = self._by_key.get(key[:-1]) or _build_default_config(
                deck, default_goal_deck_ids.get(deck.id, deck.id), not self.has_subscriptions
            )
            config = replace(parent, languages=languages_by_id[deck.id])
            config = _resolve_deck_config(config, deck, subscriptions.get(deck.id), goals.get(deck.id))
            self.by_id[deck.id] = config
            self._by_key[key] = config
            for depth in range(len(key)):
                self._subtree_by_key[key[: depth + 1]].append(config)

    def get_by_name(self, name: str) -> DeckConfig:
        """Return the config of the deck `name`. Raise `FlashmtError` if there is no such deck."""
        if config := self._by_key.get(get_deck_key(name)):
            return config
        raise build_deck_not_found_error(name, [config.deck_name for config in self.by_id.values()])

    def get_subtree(self, name: str) -> list[DeckConfig]:
        """Return the config of the deck `name`, followed by those of its sub-decks."""
        return self._subtree_by_key[get_deck_key(self.get_by_name(name).deck_name)]

    @property
    def studied_decks(self) -> list[DeckConfig]:
        return [config for config in self.by_id.values() if config.is_studied]


def build_card_scope(configs: Iterable[DeckConfig]) -> CardScope:
    """Build the scope that selects each deck's cards in the directions that it is studied in."""
    directions = {config.deck_id: config.direction for config in configs}
    return CardScope(
        deck_ids=frozenset(directions),
        forward_deck_ids=frozenset(deck_id for deck_id in directions if directions[deck_id] != "reverse"),
        reverse_deck_ids=frozenset(deck_id for deck_id in directions if directions[deck_id] != "forward"),
    )


def add_required_reverse_cards(db: Database, note_id: int | None = None) -> None:
    """Insert the missing reverse cards of each deck that any learner studies in reverse.

    With `note_id`, only that note's cards are inserted.
    """
    deck_ids = {deck.id for deck in list_decks(db) if deck.reverse}
    for learner in list_learners(db):
        if deck_ids or any(row.direction for row in get_subscriptions(db, learner.id).values()):
            deck_ids |= build_card_scope(DeckConfigs(db, learner.id).by_id.values()).reverse_deck_ids
    if deck_ids:
        insert_reverse_cards(db, deck_ids, note_id)


def build_deck_not_found_error(name: str, existing_names: list[str]) -> FlashmtError:
    """Build the error for an unknown deck `name`, suggesting the closest of `existing_names`."""
    matches = get_close_matches(name, existing_names, n=1)
    hint = f"Did you mean “{matches[0]}”?" if matches else "`flashmt decks` lists them."
    return FlashmtError(f"There is no deck “{name}”. {hint}")


def _group_decks_by_source(db: Database, decks: list[DeckRow], goals: Mapping[int, Goal]) -> dict[int, int]:
    """Map each imported top-level deck that is not in `goals` to the first such deck from the same file."""
    deck_ids_by_root: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for deck in decks:
        deck_ids_by_root[get_deck_key(deck.name)[:1]].append(deck.id)
    subtrees = [deck_ids for deck_ids in deck_ids_by_root.values() if deck_ids[0] not in goals]
    if len(subtrees) < 2:
        return {}
    first_id_by_source: dict[str, int] = {}
    return {
        deck_ids[0]: first_id_by_source.setdefault(source, deck_ids[0])
        for deck_ids, source in zip(subtrees, list_main_sources(db, subtrees), strict=True)
        if source
    }


def _build_default_config(deck: DeckRow, goal_deck_id: int, is_studied: bool) -> DeckConfig:
    return DeckConfig(
        deck.id, deck.name, is_studied, Goal(), goal_deck_id, "forward", typed=False, teach_first=False
    )


def _resolve_deck_config(
    parent: DeckConfig, deck: DeckRow, subscription: SubscriptionRow | None, goal: Goal | None
) -> DeckConfig:
    """Return the options of `parent`, overridden by those that `deck`, `subscription` and `goal` set."""
    config = replace(parent, deck_id=deck.id, deck_name=deck.name)
    if deck.reverse and config.direction == "forward":
        config = replace(config, direction="both")
    if goal is not None:
        overridden_goals = parent.overridden_goals
        if parent.deck_id != deck.id:
            overridden_goals += ((parent.goal_deck_id, parent.goal),)
        config = replace(config, goal=goal, goal_deck_id=deck.id, overridden_goals=overridden_goals)
    if subscription is None:
        return config
    return replace(
        config,
        is_studied=config.is_studied if subscription.chosen is None else bool(subscription.chosen),
        direction=cast(StudyDirection, subscription.direction or config.direction),
        typed=config.typed if subscription.typed is None else bool(subscription.typed),
        gap=config.gap if subscription.gap is None else bool(subscription.gap),
        teach_first=config.teach_first
        if subscription.teach_first is None
        else bool(subscription.teach_first),
        useful_first=config.useful_first
        if subscription.useful_first is None
        else bool(subscription.useful_first),
    )
