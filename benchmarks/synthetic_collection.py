"""Synthetic collections of any size, with ten or more reviews per card, shared by the benchmarks."""

import random
import time
from pathlib import Path

import anki.collection

import flashmt

LEARNER_NAME = "heavy user"
DECK_COUNT = 10
MILLISECONDS_PER_DAY = 86_400_000
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiouéä"]

# The values of `revlog.type` in Anki.
LEARNING, REVIEW, RELEARNING = range(3)


def create_anki_collection(path: Path, card_count: int, seed: int = 0) -> Path:
    """Write an Anki collection with up to ten years of daily study. A tenth of its cards are new."""
    rng = random.Random(seed)
    now_ms = int(time.time() * 1000)
    day_count = min(3650, max(300, card_count // 10))
    collection = anki.collection.Collection(str(path))
    collection.db.execute("UPDATE col SET crt = crt - ?", day_count * MILLISECONDS_PER_DAY // 1000)
    notetype_id = collection.models.by_name("Basic")["id"]
    deck_ids = [collection.decks.id(f"Words::Part {index}") for index in range(DECK_COUNT)]
    note_rows = []
    card_rows = []
    revlog_rows_by_time = {}
    for index in range(card_count):
        card_id = now_ms - day_count * MILLISECONDS_PER_DAY - card_count + index  # also the note's id
        front = _generate_word(rng)
        back = " ".join(_generate_word(rng) for _ in range(3))
        tags = f" lesson{index % 50} "
        note_rows.append((card_id, f"g{seed}-{index}", notetype_id, tags, f"{front}\x1f{back}", front))

        day = index * day_count * 10 // (9 * card_count)
        interval_days = 0
        answer_count = 0
        while day < day_count:
            passed = rng.random() < (0.92 if interval_days else 0.7)
            kind = REVIEW if interval_days else RELEARNING if answer_count else LEARNING
            answer_count += 1
            interval_days = max(round(interval_days * rng.uniform(2, 4)), 1) if passed else 0
            day_start_ms = now_ms - (day_count - day) * MILLISECONDS_PER_DAY
            time_ms = day_start_ms + index % 500 * 6000 + answer_count * 60_000
            while time_ms in revlog_rows_by_time:
                time_ms += 1
            rating = 3 if passed else 1
            duration_ms = rng.randint(2000, 15_000)
            revlog_rows_by_time[time_ms] = (
                time_ms,
                card_id,
                rating,
                interval_days or -600,
                duration_ms,
                kind,
            )
            day += interval_days
        # The columns `type`, `queue`, `due` and `ivl`.
        schedule = (2, 2, day, interval_days) if answer_count else (0, 0, index, 0)
        card_rows.append((card_id, card_id, deck_ids[index % DECK_COUNT], *schedule, answer_count))

    def insert_rows():
        collection.db.executemany("INSERT INTO notes VALUES (?, ?, ?, 0, 0, ?, ?, ?, 0, 0, '')", note_rows)
        collection.db.executemany(
            "INSERT INTO cards VALUES (?, ?, ?, 0, 0, 0, ?, ?, ?, ?, 2500, ?, 0, 0, 0, 0, 0, '')", card_rows
        )
        collection.db.executemany(
            "INSERT INTO revlog VALUES (?, ?, 0, ?, ?, 0, 2500, ?, ?)", sorted(revlog_rows_by_time.values())
        )

    collection.db.transact(insert_rows)
    collection.close()
    return path


def create_data_directory(data_directory: Path, anki_path: Path) -> Path:
    """Import `anki_path` into `data_directory`, with its history for `LEARNER_NAME`."""
    with flashmt.open(data_directory) as collection:
        collection.import_file(anki_path, history_for=collection.learner(LEARNER_NAME))
    return data_directory


def _generate_word(rng: random.Random) -> str:
    return "".join(rng.choices(SYLLABLES, k=rng.randint(2, 4)))
