"""The stored word features of notes. They are computed once for each version of a note."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashmt.errors import FlashmtError
from flashmt.memory.arrays import Array, FloatArray, IntArray
from flashmt.memory.knowledge import KNOWLEDGE_MODEL_VERSION, build_feature_matrix
from flashmt.progress import ProgressCallback
from flashmt.store.cache import get_cache_entry, set_cache_entry
from flashmt.store.database import Database
from flashmt.store.ids import derive_id
lazy from flashmt.language.features import compute_word_features
lazy from flashmt.language.frequent_lemmas import list_frequent_lemmas
lazy from flashmt.language.headwords import extract_headword
lazy from flashmt.store.words import load_note_words

type FeatureRecords = NDArray[np.void]
"""An array of `FEATURE_DTYPE`."""

FEATURE_DTYPE = np.dtype(
    [
        ("note_id", "<i8"),
        ("note_version", "<i8"),
        ("word_key", "<i8"),
        ("lemma_key", "<i8"),
        *((name, "<f4") for name in ("zipf", "form_zipf", "length", "likeness")),
    ]
)
"""The keys are hashes of the headword and of its lemma. Without a word they are 0, and `zipf` is NaN."""

_NO_WORD_VALUES = (0, 0, np.nan, 0, 0, 0)
_MAX_ZIPF = 9
_MISSING_VERSION = -1
_SHARED_CACHE_LEARNER_ID = 0
_PROGRESS_INTERVAL = 500


def build_empty_records(count: int) -> FeatureRecords:
    """Build `count` records that have no word and match no version of a note."""
    return np.full(count, np.array((0, _MISSING_VERSION, *_NO_WORD_VALUES), FEATURE_DTYPE))


def _compute_record_values(headword: str, meaning: str, language: str) -> tuple[Any, ...]:
    """Compute the fields of `FEATURE_DTYPE` from `word_key` on."""
    features = compute_word_features(headword, meaning, language)
    if features is None:
        return _NO_WORD_VALUES
    lemma, *values = features
    return derive_id(headword.casefold()), derive_id(lemma.casefold()), *values


def compute_word_records(headwords: Sequence[str], meanings: Sequence[str], language: str) -> FeatureRecords:
    """Compute the records of words that belong to no note."""
    rows = [
        (0, _MISSING_VERSION, *_compute_record_values(headword, meaning, language))
        for headword, meaning in zip(headwords, meanings, strict=True)
    ]
    return np.array(rows, FEATURE_DTYPE)


def ensure_frequent_word_records(db: Database, language: str, count: int) -> FeatureRecords:
    """Return the records of the `count` most frequent lemmas of `language`, computing them at first use."""
    name = f"{language} top {count}"
    records = _load_stored_records(db, name)
    if not len(records):
        lemmas = list_frequent_lemmas(language, count)
        records = compute_word_records(lemmas, [""] * len(lemmas), language)
        _save_stored_records(db, name, records)
    return records


def convert_records_to_matrix(records: FeatureRecords, is_production: Array) -> FloatArray:
    """Return the result of `build_feature_matrix` for `records`."""
    return build_feature_matrix(
        records["zipf"], records["form_zipf"], records["length"], records["likeness"], is_production
    )


def _load_stored_records(db: Database, name: str) -> FeatureRecords:
    """Return the records that were saved as `name`. There are none if the entry is missing or damaged."""
    data = get_cache_entry(db, _SHARED_CACHE_LEARNER_ID, _build_cache_key(name))
    is_valid = isinstance(data, bytes) and not len(data) % FEATURE_DTYPE.itemsize
    records = np.frombuffer(data if data and is_valid else b"", FEATURE_DTYPE)
    values = np.array([np.nan_to_num(records["zipf"]), records["form_zipf"], records["likeness"]])
    is_in_range = ((values >= 0) & (values <= _MAX_ZIPF)).all() and np.isfinite(records["length"]).all()
    return records if is_in_range else records[:0]


def _save_stored_records(db: Database, name: str, records: FeatureRecords) -> None:
    """Store `records` as `name`. If the collection is locked or the disk is full, they are not stored."""
    with suppress(FlashmtError):
        set_cache_entry(db, _SHARED_CACHE_LEARNER_ID, _build_cache_key(name), records.tobytes())


def load_note_features(db: Database, language: str, note_ids: IntArray) -> FeatureRecords:
    """Return the stored record of each of the ascending `note_ids`, which may be empty or outdated."""
    stored = _load_stored_records(db, language)
    _, indices, stored_indices = np.intersect1d(note_ids, stored["note_id"], return_indices=True)
    records = build_empty_records(len(note_ids))
    records[indices] = stored[stored_indices]
    records["note_id"] = note_ids
    return records


def update_note_features(
    db: Database,
    language: str,
    deck_ids: Collection[int],
    records: FeatureRecords,
    note_versions: IntArray,
    report: ProgressCallback,
) -> None:
    """Recompute in place those of `records` whose version differs from `note_versions`, and store all.

    `deck_ids` must include a deck of each outdated note. This loads the frequency data of `language`.
    """
    report("Reading the words", 0)
    word_by_note_id = {word.note_id: word for word in load_note_words(db, deck_ids)}
    outdated_indices = np.flatnonzero(records["note_version"] != note_versions).tolist()
    for done_count, index in enumerate(outdated_indices):
        if not done_count % _PROGRESS_INTERVAL:
            report("Looking up word frequencies", done_count / len(outdated_indices))
        note_id = int(records["note_id"][index])
        values = _NO_WORD_VALUES
        if word := word_by_note_id.get(note_id):
            headword = extract_headword(word.word, word.language)
            values = _compute_record_values(headword, word.meaning, word.language)
        records[index] = note_id, note_versions[index], *values
    _save_stored_records(db, language, records)


def _build_cache_key(name: str) -> str:
    return f"word features {KNOWLEDGE_MODEL_VERSION} {name}"
