"""The algorithm that pairs incoming notes with stored notes. It does not access the database."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from flashmt.import_export.corrections import (
    Change,
    ChangeFinder,
    ChangeKind,
    ListComparison,
    select_plain_changes,
)
from flashmt.import_export.entries import EntryPairs, KeyFunction, MatchEntry
from flashmt.rendering.fields import FIELD_SEPARATOR

EXPORT_GUID_PREFIX = "flashmt-"

_MAX_REARRANGED_COLUMN_COUNT = 50


def build_export_guid(note_id: int) -> str:
    """Return the GUID under which a note without one is exported."""
    return f"{EXPORT_GUID_PREFIX}{note_id:x}"


@dataclass
class EntryMatches:
    """The result of `match_entries`."""

    pairs: EntryPairs = field(default_factory=dict)
    suggestions: EntryPairs = field(default_factory=dict)
    """The undeleted entry of which each added entry may be a correction."""
    updated_sources: set[str] = field(default_factory=set)
    """The sources of which the file is a new version."""
    matched_by_guid: set[MatchEntry] = field(default_factory=set)
    ambiguous_entries: list[MatchEntry] = field(default_factory=list)
    """The unmatched incoming entries that share their front with several entries of an updated source."""


def _get_text_guid(entry: MatchEntry) -> Hashable:
    """Return a GUID from a text file, unless it is a row number, which unrelated lists share."""
    is_unique = entry.guid and not entry.anki_id and not entry.guid.isdecimal()
    return is_unique and entry.is_same_file_or_deck and entry.guid


# Key functions are tried in order. A GUID alone is not always sufficient: GUIDs repeat within a file, and
# deck generators assign the same GUID to unrelated notes.
_GUID_KEYS: tuple[KeyFunction, ...] = (
    lambda entry: entry.guid and (entry.guid, entry.digest),
    lambda entry: entry.guid and entry.anki_id and (entry.guid, entry.anki_id),
    lambda entry: entry.guid and (entry.guid, entry.kind, entry.side_texts[0]),
    lambda entry: entry.guid if entry.guid and entry.guid.startswith(EXPORT_GUID_PREFIX) else None,
    _get_text_guid,
)
_CONTENT_KEYS: tuple[KeyFunction, ...] = (
    lambda entry: entry.is_same_file_or_deck and (entry.kind, entry.digest),
    lambda entry: entry.is_same_file_or_deck and (entry.kind, entry.side_texts),
)


def match_entries(
    incoming_entries: list[MatchEntry],
    stored_entries: list[MatchEntry],
    *,
    has_same_name: Callable[[str], bool],
    has_same_location: Callable[[str], bool],
) -> EntryMatches:
    """Pair entries by GUID, then by equal content, and then as corrections.

    Args:
        incoming_entries: The notes of the file.
        stored_entries: The candidate notes, in order of preference.
        has_same_name: Returns whether a source had the file's name.
        has_same_location: Returns whether a source had the file's name and directory.
    """
    matcher = _Matcher(incoming_entries, stored_entries, has_same_name, has_same_location)
    for get_key in _GUID_KEYS:
        matcher.match_by_key(get_key)
    matcher.result.matched_by_guid.update(matcher.result.pairs)
    for get_key in _CONTENT_KEYS:
        matcher.match_by_key(get_key)
    matcher.match_edited_notes()
    matcher.match_rearranged_rows()
    matcher.match_corrections()
    matcher.find_ambiguous_entries()
    return matcher.result


class _Matcher:
    """Tracks the pairs found so far, and the entries that remain unmatched."""

    def __init__(
        self,
        incoming_entries: list[MatchEntry],
        stored_entries: list[MatchEntry],
        has_same_name: Callable[[str], bool],
        has_same_location: Callable[[str], bool],
    ) -> None:
        self._incoming_entries = self._unmatched_incoming = incoming_entries
        self._stored_entries = self._unmatched_stored = stored_entries
        self._has_same_name = has_same_name
        self._has_same_location = has_same_location
        self.result = EntryMatches()

    def match_by_key(self, get_key: KeyFunction) -> None:
        """Pair the unmatched entries that have equal, truthy keys, in order."""
        if not (self._unmatched_incoming and self._unmatched_stored):
            return
        queues_by_key: defaultdict[Hashable, deque[MatchEntry]] = defaultdict(deque)
        for stored in self._unmatched_stored:
            if key := get_key(stored):
                queues_by_key[key].append(stored)
        if queues_by_key:
            pairs = {
                incoming: queue.popleft()
                for incoming in self._unmatched_incoming
                if (queue := queues_by_key.get(get_key(incoming)))
            }
            self._add_pairs(pairs)

    def match_edited_notes(self) -> None:
        """Pair the rows whose sides equal those of a note with its local edits."""
        if any(entry.edited_fields is not None for entry in self._unmatched_stored):
            self.match_by_key(
                lambda entry: entry.is_same_file_or_deck and (entry.kind, entry.current_side_texts)
            )

    def match_rearranged_rows(self) -> None:
        """Pair the rows of a same-named file whose columns were changed so that other cells are the sides."""
        if not self._unmatched_incoming:
            return
        stored_entries = [entry for entry in self._unmatched_stored if self._has_same_name(entry.source)]
        entries = *stored_entries, *self._unmatched_incoming
        if stored_entries and any(entry.fields.count(FIELD_SEPARATOR) > 1 for entry in entries):
            self._add_pairs(_pair_by_contained_sides(self._unmatched_incoming, stored_entries))
            stored_entries = [entry for entry in self._unmatched_stored if self._has_same_name(entry.source)]
            inverse_pairs = _pair_by_contained_sides(stored_entries, self._unmatched_incoming)
            self._add_pairs({incoming: stored for stored, incoming in inverse_pairs.items()})

    def match_corrections(self) -> None:
        """Compare the file with each stored list, pair the plain corrections, and suggest the others."""
        result = self.result
        # A file name may have been reused, so the notes that have left a file count as a separate list.
        list_sizes = Counter(map(_get_list_key, filter(_is_list_member, self._stored_entries)))
        unmatched_by_list = defaultdict(list)
        for stored in filter(_is_list_member, self._unmatched_stored):
            unmatched_by_list[_get_list_key(stored)].append(stored)
        unchanged_counts = list_sizes - Counter({key: len(group) for key, group in unmatched_by_list.items()})
        # A row that only undeletes a note adds a card too, so it can have a suggestion.
        undeleting_entries = [incoming for incoming, stored in result.pairs.items() if stored.is_deleted]
        finder = ChangeFinder([*self._unmatched_incoming, *undeleting_entries] if unmatched_by_list else [])
        corrections: EntryPairs = {}
        unconfirmed_changes = []
        for list_key in sorted(list_sizes, key=lambda key: (-unchanged_counts[key], key[1])):
            source = list_key[0]
            comparison = ListComparison(
                len(self._incoming_entries),
                list_sizes[list_key],
                unchanged_counts[list_key],
                self._has_same_name(source),
                self._has_same_location(source),
            )
            changes = finder.find_changes(unmatched_by_list[list_key], corrections)
            unconfirmed_changes += changes
            if not source:  # Notes that were added manually are not a list.
                continue
            changes = [change for change in changes if change.incoming not in result.pairs]
            plain_changes = select_plain_changes(changes, comparison)
            corrections |= {change.incoming: change.stored for change in plain_changes}
            if plain_changes or _is_new_version(comparison):
                result.updated_sources.add(source)
        self._add_pairs(corrections)
        self._add_suggestions(
            [change for change in unconfirmed_changes if change.incoming not in corrections]
        )

    def _add_suggestions(self, changes: list[Change]) -> None:
        """Suggest the first of `changes` for each row. A back that several rows share identifies no card."""
        back_counts = Counter(entry.side_texts[1] for entry in self._incoming_entries) if changes else {}
        for incoming, stored, kind in changes:
            is_weak = kind is ChangeKind.NEW_FRONT and (
                (incoming.side_texts[1] and back_counts[incoming.side_texts[1]] > 1)
                or not (stored.source in self.result.updated_sources or self._has_same_name(stored.source))
            )
            if stored.is_same_file_or_deck and not stored.is_deleted and not is_weak:
                self.result.suggestions.setdefault(incoming, stored)

    def find_ambiguous_entries(self) -> None:
        """Set `result.ambiguous_entries`."""
        result = self.result
        unmatched_fronts = {
            stored.side_texts[0]
            for stored in self._unmatched_stored
            if stored.source in result.updated_sources and not stored.is_deleted
        }
        if unmatched_fronts:
            result.ambiguous_entries = [
                incoming
                for incoming in self._unmatched_incoming
                if incoming.side_texts[0] in unmatched_fronts and incoming not in result.suggestions
            ]

    def _add_pairs(self, pairs: EntryPairs) -> None:
        """Add `pairs` to the result, and remove their entries from the unmatched lists."""
        self.result.pairs |= pairs
        paired_stored = set(pairs.values())
        self._unmatched_incoming = [entry for entry in self._unmatched_incoming if entry not in pairs]
        self._unmatched_stored = [entry for entry in self._unmatched_stored if entry not in paired_stored]


def _get_list_key(entry: MatchEntry) -> tuple[str, bool]:
    return entry.source, entry.is_absent


def _is_list_member(entry: MatchEntry) -> bool:
    """Return whether a stored entry can be corrected. One that was discarded has no digest."""
    return bool(entry.digest) or not entry.is_deleted


def _is_new_version(comparison: ListComparison) -> bool:
    """Return whether the file shares enough rows with a list to update their other columns."""
    select_size = min if comparison.has_same_name else max
    return 2 * comparison.unchanged_count >= select_size(comparison.incoming_count, comparison.stored_count)


def _pair_by_contained_sides(rows: list[MatchEntry], cards: list[MatchEntry]) -> EntryPairs:
    """Pair each of `rows` with one of `cards` whose front and back are among the row's cells.

    Two columns that only swap sides are not paired: the reverse direction is another card.
    """
    queues_by_front: defaultdict[Hashable, defaultdict[str, deque[MatchEntry]]] = defaultdict(
        lambda: defaultdict(deque)
    )
    for card in cards:
        front, back = card.side_texts
        if front and back and front != back:
            queues_by_front[card.kind, front][back].append(card)
    pairs = {}
    for row in rows:
        cells = row.cell_texts[:_MAX_REARRANGED_COLUMN_COUNT]
        queues = (
            queue
            for front in cells
            if (queues_by_back := queues_by_front.get((row.kind, front)))
            for back in cells
            if (queue := queues_by_back.get(back))
            and (front == row.side_texts[0] or len(queue[0].cell_texts) != len(row.cell_texts))
        )
        if first_queue := next(queues, None):
            pairs[row] = first_queue.popleft()
    return pairs
