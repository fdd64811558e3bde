"""Finds the rows that may be corrections of stored notes, and decides which of them plainly are.

A false match overwrites a card, while a missed match only adds a card and a suggestion.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable
from enum import Enum, auto
from functools import cache, partial
from typing import NamedTuple

from flashmt.import_export.entries import EntryPairs, KeyFunction, MatchEntry
from flashmt.import_export.typos import is_redecoded, is_similar, is_typo
from flashmt.rendering.cloze import INNERMOST_CLOZE_PATTERN, render_cloze

_MAX_DISAMBIGUATED_ENTRY_COUNT = 10


class ChangeKind(Enum):
    """How a row differs from the stored note with which it shares a key."""

    SAME_GUID = auto()
    ENCODING = auto()
    TYPO = auto()
    NEW_BACK = auto()
    NEW_FRONT = auto()


class Change(NamedTuple):
    """A row that may be a new version of a stored note."""

    incoming: MatchEntry
    stored: MatchEntry
    kind: ChangeKind


class ListComparison(NamedTuple):
    """How a file compares with one stored list."""

    incoming_count: int
    stored_count: int
    unchanged_count: int
    has_same_name: bool
    has_same_location: bool

    @property
    def is_mostly_unchanged(self) -> bool:
        """Whether most notes of the list are unchanged, or one of two.

        For a file of another name, the same must hold for its rows.
        """
        row_count = self.stored_count if self.has_same_name else max(self.stored_count, self.incoming_count)
        return 2 * self.unchanged_count > row_count or (self.unchanged_count, row_count) == (1, 2)


def _get_question(entry: MatchEntry) -> str:
    """Return the front, without the text of its cloze deletions."""
    return INNERMOST_CLOZE_PATTERN.sub("…", entry.side_texts[0])


def _get_cloze_deletions(entry: MatchEntry) -> str:
    return " ".join(INNERMOST_CLOZE_PATTERN.findall(entry.side_texts[0]))


def _get_revealed_sentence(entry: MatchEntry) -> str:
    """Return the front with its cloze deletions revealed, or an empty string if it has none."""
    front = entry.side_texts[0]
    return render_cloze(front, 0, is_hidden=False) if "{{c" in front else ""


def _only_adds_cloze_deletions(incoming: MatchEntry, stored: MatchEntry) -> bool:
    """Return whether the sentence is unchanged, and each stored deletion keeps its number and text."""
    sentence = _get_revealed_sentence(stored)
    old_deletions, new_deletions = (
        {match[0] for match in INNERMOST_CLOZE_PATTERN.finditer(entry.side_texts[0])}
        for entry in (stored, incoming)
    )
    return bool(sentence) and sentence == _get_revealed_sentence(incoming) and old_deletions <= new_deletions


_CHANGE_KEYS: tuple[KeyFunction, ...] = (
    lambda entry: entry.guid,
    lambda entry: entry.side_texts[0],
    lambda entry: entry.current_side_texts[0],
    _get_question,
    _get_revealed_sentence,
    lambda entry: entry.side_texts[1],
    _get_cloze_deletions,
)

type _EntryGroups = defaultdict[Hashable, list[MatchEntry]]


class ChangeFinder:
    """Indexes the unmatched rows once, so that each stored list is searched in time linear in its size."""

    def __init__(self, incoming_entries: list[MatchEntry]) -> None:
        self._group_incoming_entries = cache(partial(_group_entries, incoming_entries))

    def find_changes(self, stored_entries: list[MatchEntry], excluded: Container[MatchEntry]) -> list[Change]:
        """Return the unambiguous pairs that share a GUID, a front or a back, and have no `excluded` entry."""
        changes = []
        paired_entries: set[MatchEntry] = set()
        for get_key in _CHANGE_KEYS:
            stored_entries = [entry for entry in stored_entries if entry not in paired_entries]
            for key, stored_group in _group_entries(stored_entries, get_key).items():
                incoming_group = self._group_incoming_entries(get_key).get(key, [])
                if max(len(incoming_group), len(stored_group)) > _MAX_DISAMBIGUATED_ENTRY_COUNT:
                    continue
                incoming_group = [
                    entry for entry in incoming_group if entry not in paired_entries and entry not in excluded
                ]
                for incoming, stored in _disambiguate_entries(incoming_group, stored_group).items():
                    # Many sentences have the same cloze deletion, so their text must be similar too.
                    if get_key is not _get_cloze_deletions or _has_similar_sides(incoming, stored):
                        changes.append(Change(incoming, stored, _classify_change(incoming, stored)))
                        paired_entries.update((incoming, stored))
        return changes


def select_plain_changes(changes: list[Change], comparison: ListComparison) -> list[Change]:
    """Return those of `changes` to one list that are applied without confirmation."""
    counts = Counter(change.kind for change in changes)
    comparison = comparison._replace(unchanged_count=comparison.unchanged_count + counts[ChangeKind.ENCODING])
    accepted_kinds = {ChangeKind.ENCODING}
    if comparison.is_mostly_unchanged:
        accepted_kinds |= {ChangeKind.SAME_GUID, ChangeKind.TYPO, ChangeKind.NEW_BACK}
    elif comparison.has_same_name and _are_typos_isolated(counts, comparison):
        accepted_kinds.add(ChangeKind.TYPO)
    if comparison.has_same_location:
        accepted_kinds.add(ChangeKind.SAME_GUID)
    return [change for change in changes if change.kind in accepted_kinds]


def _are_typos_isolated(counts: Counter[ChangeKind], comparison: ListComparison) -> bool:
    """Return whether the typos are exceptions, unlike the differences between two verbs' forms."""
    max_change_count = max(comparison.unchanged_count, 1)
    known_count = comparison.unchanged_count + counts[ChangeKind.TYPO]
    if 2 * comparison.incoming_count < comparison.stored_count:  # The file is an excerpt of the list.
        return counts[ChangeKind.TYPO] <= max_change_count and 2 * known_count >= comparison.incoming_count
    change_count = counts[ChangeKind.TYPO] + counts[ChangeKind.NEW_BACK]
    min_row_count = min(comparison.incoming_count, comparison.stored_count)
    return change_count <= max_change_count and 2 * known_count > min_row_count


def _classify_change(incoming: MatchEntry, stored: MatchEntry) -> ChangeKind:
    if incoming.guid and incoming.guid == stored.guid:
        return ChangeKind.SAME_GUID
    changed_sides = [
        (old, new) for old, new in zip(stored.side_texts, incoming.side_texts, strict=True) if old != new
    ]
    if all(is_redecoded(*side) for side in changed_sides):
        return ChangeKind.ENCODING
    if len(changed_sides) == 1 and is_typo(*changed_sides[0]):
        return ChangeKind.TYPO
    is_same_front = incoming.side_texts[0] in (stored.side_texts[0], stored.current_side_texts[0])
    is_same_question = is_same_front or _get_question(incoming) == _get_question(stored)
    if is_same_question or _only_adds_cloze_deletions(incoming, stored):
        return ChangeKind.NEW_BACK
    return ChangeKind.NEW_FRONT


def _group_entries(entries: list[MatchEntry], get_key: KeyFunction) -> _EntryGroups:
    groups: _EntryGroups = defaultdict(list)
    for entry in entries:
        if key := get_key(entry):
            groups[entry.kind, key].append(entry)
    return groups


def _disambiguate_entries(incoming_group: list[MatchEntry], stored_group: list[MatchEntry]) -> EntryPairs:
    """Pair entries with the same key, such as the meanings of one word, that resemble only each other."""
    if len(incoming_group) == len(stored_group) == 1:
        return {incoming_group[0]: stored_group[0]}
    similar_pairs = [
        (incoming, stored)
        for incoming in incoming_group
        for stored in stored_group
        if _has_similar_sides(incoming, stored)
    ]
    pair_counts = Counter(entry for pair in similar_pairs for entry in pair)
    return {
        incoming: stored
        for incoming, stored in similar_pairs
        if pair_counts[incoming] == pair_counts[stored] == 1
    }


def _has_similar_sides(incoming: MatchEntry, stored: MatchEntry) -> bool:
    return all(map(is_similar, stored.side_texts, incoming.side_texts, strict=True))
