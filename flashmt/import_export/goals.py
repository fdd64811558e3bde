"""The `write_goals` stage of an import: sets one learner's goals from a file's deck options."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from flashmt.formats.bundle import BundleGoal, ImportNotice, format_names
from flashmt.scheduler.deck_config import Goal
from flashmt.scheduler.goals import GOAL_RECALL_RANGE
from flashmt.store.database import Database
from flashmt.store.decks import get_deck_key, list_decks
from flashmt.store.learners import get_subscriptions, upsert_subscription

_METADATA_PREFIX = "imported goals of "
_RECALL_DECIMALS = 3

type _DeckKey = tuple[str, ...]
type _GoalValues = tuple[float | None, int | None]
"""A goal's `recall` and `new_per_day`."""


class GoalChange(NamedTuple):
    """A goal that an import replaced. All values are JSON-compatible."""

    learner_id: int
    deck_id: int
    before: _GoalValues
    after: _GoalValues


class GoalWriteResult(NamedTuple):
    """The result of `write_goals`."""

    changes: list[GoalChange]
    notices: list[ImportNotice]


def write_goals(
    db: Database,
    learner_id: int,
    file_goals: Mapping[str, BundleGoal],
    target_names: Mapping[str, str],
    filled_names: Collection[str],
) -> GoalWriteResult:
    """Set goals wherever that overrides no choice of the learner's. Call it inside a transaction.

    A sub-deck gets a goal only if it differs from the one that it inherits, so that they share one limit.

    Args:
        db: The collection's database.
        learner_id: The learner who receives the goals.
        file_goals: The goals, by the file's deck name.
        target_names: The collection's name for each of the file's decks that has cards.
        filled_names: The decks that contain the file's cards.
    """
    decks = {get_deck_key(deck.name): deck for deck in list_decks(db)}
    stored_goals = _load_goals(db, learner_id)
    imported_goals = _load_imported_goals(db, learner_id)
    own_keys = {
        key for key, deck in decks.items() if stored_goals[deck.id] != imported_goals.get(deck.id, Goal())
    }
    own_ancestor_keys = _collect_prefixes(own_keys)
    filled_keys = _collect_prefixes(map(get_deck_key, filled_names))
    changes = []
    names_by_description = defaultdict(list)
    skipped_names = []
    for key, file_goal in sorted(_map_goals_to_decks(file_goals, target_names).items()):
        if key not in decks or key not in filled_keys:
            continue
        deck = decks[key]
        goal = _convert_goal(file_goal)
        ancestor_keys = [key[:length] for length in range(len(key) - 1, 0, -1)]
        ancestor_goals = (stored_goals[decks[ancestor].id] for ancestor in ancestor_keys if ancestor in decks)
        inherited_goal = next((candidate for candidate in ancestor_goals if candidate != Goal()), Goal())
        stored_goal = stored_goals[deck.id]
        # A parent's limit also caps its sub-decks, so it would override their goals too.
        if key in own_ancestor_keys or not own_keys.isdisjoint(ancestor_keys):
            if goal != (inherited_goal if stored_goal == Goal() else stored_goal):
                skipped_names.append(deck.name)
            continue
        goal = Goal() if goal == inherited_goal else goal
        if goal != stored_goal:
            changes.append(GoalChange(learner_id, deck.id, _get_values(stored_goal), _get_values(goal)))
            stored_goals[deck.id] = goal
            names_by_description[_describe_goal(file_goal)].append(deck.name)
    _save_goals(db, learner_id, {change.deck_id: Goal(*change.after) for change in changes})
    notices = [
        ImportNotice(None, f"the goal of {format_names(names)} is now", description)
        for description, names in names_by_description.items()
    ]
    if skipped_names:
        reason = "Anki's new-card limit and retention are not imported where you have set a goal"
        notices.append(ImportNotice(None, reason, format_names(skipped_names)))
    return GoalWriteResult(changes, notices)


def revert_goals(db: Database, changes: Sequence[GoalChange]) -> None:
    """Revert `changes`, which are oldest first, except for the goals that were edited since."""
    for learner_id in {change.learner_id for change in changes}:
        stored_goals = _load_goals(db, learner_id)
        reverted_goals = {}
        for change in reversed(changes):
            if change.learner_id == learner_id and stored_goals[change.deck_id] == Goal(*change.after):
                stored_goals[change.deck_id] = reverted_goals[change.deck_id] = Goal(*change.before)
        _save_goals(db, learner_id, reverted_goals)


def _collect_prefixes(keys: Iterable[_DeckKey]) -> set[_DeckKey]:
    """Return `keys` and the keys of their ancestors."""
    return {key[: index + 1] for key in keys for index in range(len(key))}


def _map_goals_to_decks(
    file_goals: Mapping[str, BundleGoal], target_names: Mapping[str, str]
) -> dict[_DeckKey, BundleGoal]:
    """Return the goals by the key of the collection's deck, including those of parents without cards."""
    goals_by_file_key = {get_deck_key(name): goal for name, goal in file_goals.items()}
    goals = {}
    for file_name, target_name in target_names.items():
        file_key, target_key = get_deck_key(file_name), get_deck_key(target_name)
        while file_key and target_key:
            if file_key in goals_by_file_key:
                goals[target_key] = goals_by_file_key[file_key]
            file_key, target_key = file_key[:-1], target_key[:-1]
    return goals


def _convert_goal(goal: BundleGoal) -> Goal:
    min_recall, max_recall = GOAL_RECALL_RANGE
    recall = goal.recall and min(max(round(goal.recall, _RECALL_DECIMALS), min_recall), max_recall)
    return Goal(recall, goal.new_per_day)


def _describe_goal(goal: BundleGoal) -> str:
    text = "the default number of new cards" if goal.new_per_day is None else f"{goal.new_per_day} new a day"
    if (recall := _convert_goal(goal).recall) and goal.retention:
        text += f", {100 * recall:.3g}% mean recall (Anki's {100 * goal.retention:.3g}% at review time)"
    return text


def _get_values(goal: Goal) -> _GoalValues:
    return goal.recall, goal.new_per_day


def _load_goals(db: Database, learner_id: int) -> defaultdict[int, Goal]:
    """Return the goal that is set on each deck, by id."""
    rows = get_subscriptions(db, learner_id).items()
    return defaultdict(
        Goal, {key: Goal(row.recall, row.new_per_day, row.minutes, row.exam) for key, row in rows}
    )


def _load_imported_goals(db: Database, learner_id: int) -> dict[int, Goal]:
    """Return the goals that imports on this device set, by deck id. Any other value is the learner's."""
    rows = db.get_metadata(f"{_METADATA_PREFIX}{learner_id}") or {}
    return {int(deck_id): Goal(*values) for deck_id, values in rows.items()}


def _save_goals(db: Database, learner_id: int, goals: Mapping[int, Goal]) -> None:
    """Set `goals`, by deck id, and record them as imported."""
    for deck_id, goal in goals.items():
        upsert_subscription(db, learner_id, deck_id, recall=goal.recall, new_per_day=goal.new_per_day)
    if goals:
        imported_goals = _load_imported_goals(db, learner_id) | dict(goals)
        values = {deck_id: _get_values(goal) for deck_id, goal in imported_goals.items()}
        db.set_metadata(f"{_METADATA_PREFIX}{learner_id}", values)
