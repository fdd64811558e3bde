"""Reader for the deck options and the flags in an Anki database, and notices for what is not imported."""

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from flashmt.flags import FLAG_NAMES
from flashmt.formats.anki.constants import ANKI_QUEUES_BURIED
from flashmt.formats.anki.history_reader import clip_modification_time
from flashmt.formats.anki.protobuf import (
    PRESET_OPTIONS,
    DeckKindMessage,
    PresetMessage,
    convert_message_to_dict,
    parse_protobuf_message,
)
from flashmt.formats.bundle import BundleFlag, BundleGoal, ImportNotice, NoteBundle, format_names
from flashmt.text import pluralize

_DEFAULT_DECK_ID = 1
_DEFAULT_PRESET_ID = 1
_LEGACY_REVIEW_LIMIT = 100  # The default of older versions of Anki, and of genanki.
_UNLIMITED_CARD_COUNT = 9999  # The largest limit that Anki's options accept.
_FSRS_5_DECAY = 0.5
_FSRS_6_DEFAULT_DECAY = 0.1542
_FSRS_6_DECAY_INDEX = 20
_FSRS_6_DECAY_RANGE = (0.1, 0.8)
_LABEL_BY_CONFIG_KEY = frozendict(savedFilters="saved searches", flagLabels="the names of flags")


class _Deck(NamedTuple):
    id: int
    name: str
    is_filtered: bool
    options: dict[str, Any]
    """The preset id and the deck's own limits, with the keys of schema 11."""


def add_anki_options(db: sqlite3.Connection, bundle: NoteBundle, *, is_whole_collection: bool) -> None:
    """Set the goals and the flags of `bundle`, whose cards are from `db`, and add the notices.

    Anki writes its default preset into a package that is exported without presets. So unless
    `is_whole_collection`, the options are ignored if every deck has that preset, unmodified.
    """
    decks, presets, config = _read_configuration(db)
    used_names = {
        name for deck_name in {card.deck_name for card in bundle.cards} for name in _iter_path(deck_name)
    }
    options_by_deck_name = {
        deck.name: _resolve_options(deck, presets)
        for deck in decks
        if deck.name in used_names and not deck.is_filtered
    }
    custom_keys = {
        key
        for options in options_by_deck_name.values()
        for key, value in options.items()
        if value != PRESET_OPTIONS[key].default
    }
    if not is_whole_collection and all(
        options["rev_perDay"] == _LEGACY_REVIEW_LIMIT for options in options_by_deck_name.values()
    ):
        custom_keys.discard("rev_perDay")
    preset_ids = {str(deck.options.get("conf")) for deck in decks if deck.name in used_names}
    has_own_preset = bool((preset_ids & presets.keys()) - {str(_DEFAULT_PRESET_ID)})
    if is_whole_collection or custom_keys or has_own_preset:
        uses_fsrs = bool(config.get("fsrs")) or (not is_whole_collection and _has_fsrs_state(db))
        bundle.deck_goals = {
            name: _build_goal(options, uses_fsrs=uses_fsrs) for name, options in options_by_deck_name.items()
        }
    _add_flags(db, bundle)

    [buried_count] = db.execute(f"SELECT count(*) FROM cards WHERE queue IN {ANKI_QUEUES_BURIED}").fetchone()
    empty_names = [
        deck.name
        for deck in decks
        if not deck.is_filtered and deck.name not in used_names and deck.id != _DEFAULT_DECK_ID
    ]
    labels = [option.label for key, option in PRESET_OPTIONS.items() if key in custom_keys and option.label]
    omissions = {
        "these deck options are not imported": ", ".join(dict.fromkeys(labels)),
        "these settings are not imported": ", ".join(
            label for key, label in _LABEL_BY_CONFIG_KEY.items() if config.get(key)
        ),
        "filtered decks are not imported, and their cards are in their original decks": format_names(
            deck.name for deck in decks if deck.is_filtered
        ),
        "empty decks are not imported": format_names(empty_names),
        "burials are not imported": pluralize(buried_count, "card") if buried_count else "",
    }
    bundle.notices += [ImportNotice(None, reason, text) for reason, text in omissions.items() if text]


def compute_mean_recall(retention: float, decay: float) -> float:
    """Return the mean recall over an interval at whose end recall is `retention`, which is below 1.

    FSRS's forgetting curve is `x ** -decay`, where `x` is linear in time and starts at 1. Its mean up to the
    review does not depend on the card's stability, and so holds for a whole deck.
    """
    end = math.pow(retention, -1 / decay)
    return (math.pow(end, 1 - decay) - 1) / ((1 - decay) * (end - 1))


def _iter_path(deck_name: str) -> Iterator[str]:
    """Yield `deck_name` and the names of its ancestors."""
    while deck_name:
        yield deck_name
        deck_name = deck_name.rpartition("::")[0]


def _read_configuration(db: sqlite3.Connection) -> tuple[list[_Deck], dict[str, Any], dict[str, Any]]:
    """Return the decks, the presets by id as text, and the collection's settings."""
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'notetypes'").fetchone():
        texts = db.execute("SELECT decks, dconf, conf FROM col").fetchone()
        json_decks, json_presets, config = (json.loads(text or "{}") for text in texts)
        decks = []
        for deck_id, deck in json_decks.items():
            percentage = deck.get("desiredRetention")
            retention = percentage / 100 if _is_number(percentage) else None
            name = str(deck["name"]).encode(errors="replace").decode()
            decks.append(
                _Deck(int(deck_id), name, bool(deck.get("dyn")), deck | {"desiredRetention": retention})
            )
        return decks, {key: _flatten_preset(preset) for key, preset in json_presets.items()}, config

    decks = []
    for deck_id, name, blob in db.execute("SELECT id, name, kind FROM decks"):
        kind = parse_protobuf_message(DeckKindMessage, blob)
        options = convert_message_to_dict(kind.normal)
        decks.append(_Deck(deck_id, name.replace("\x1f", "::"), not kind.HasField("normal"), options))
    presets = {}
    for preset_id, blob in db.execute("SELECT id, config FROM deck_config"):
        message = parse_protobuf_message(PresetMessage, blob)
        presets[str(preset_id)] = {key: getattr(message, key) for key in PRESET_OPTIONS}
    config_rows = db.execute(
        "SELECT key, val FROM config WHERE key IN ('fsrs', 'savedFilters', 'flagLabels')"
    )
    return decks, presets, {key: json.loads(value) for key, value in config_rows}


def _flatten_preset(preset: dict[str, Any]) -> dict[str, Any]:
    """Return the schema 11 `preset` with keys such as `new_perDay` for the values of its sections."""
    sections = {name: values for name, values in preset.items() if isinstance(values, dict)}
    return preset | {
        f"{name}_{key}": value for name, values in sections.items() for key, value in values.items()
    }


def _resolve_options(deck: _Deck, presets: dict[str, Any]) -> dict[str, Any]:
    """Return the first valid value of each of `PRESET_OPTIONS`: the deck's, its preset's or the default."""
    preset = presets.get(str(deck.options.get("conf"))) or presets.get(str(_DEFAULT_PRESET_ID), {})
    overrides = {
        "new_perDay": deck.options.get("newLimit"),
        "rev_perDay": deck.options.get("reviewLimit"),
        "desiredRetention": deck.options.get("desiredRetention") or None,
    }
    options: dict[str, Any] = {}
    for key, option in PRESET_OPTIONS.items():
        value: Any = preset.get(key) if overrides.get(key) is None else overrides[key]
        if isinstance(option.default, tuple):
            is_valid = isinstance(value, Iterable) and all(map(_is_number, value))
            value = tuple(round(number, 4) for number in value) if is_valid else option.default
            options[key] = value if value or key.endswith("delays") else option.default
        elif isinstance(option.default, float):  # 0 means that the preset predates the option.
            options[key] = round(value, 4) if _is_number(value) and value else option.default
        else:
            options[key] = int(value) if _is_number(value) else option.default
    return options


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _has_fsrs_state(db: sqlite3.Connection) -> bool:
    """Return whether FSRS scheduled any card. A package does not contain the setting that enables it."""
    return bool(db.execute("""SELECT 1 FROM cards WHERE instr(data, '"dr":') LIMIT 1""").fetchone())


def _build_goal(options: dict[str, Any], *, uses_fsrs: bool) -> BundleGoal:
    """Convert a deck's `options`. Without FSRS, the default retention is not a choice of the learner's."""
    limit = options["new_perDay"]
    new_per_day = max(limit, 0) if limit < _UNLIMITED_CARD_COUNT else None
    retention = options["desiredRetention"]
    if not 0.01 <= retention < 1 or (
        retention == PRESET_OPTIONS["desiredRetention"].default and not uses_fsrs
    ):
        return BundleGoal(new_per_day)
    if len(options["fsrsParams6"]) > _FSRS_6_DECAY_INDEX:
        min_decay, max_decay = _FSRS_6_DECAY_RANGE
        decay = min(max(options["fsrsParams6"][_FSRS_6_DECAY_INDEX], min_decay), max_decay)
    elif options["fsrsParams6"] or options["fsrsParams5"] or options["fsrsWeights"]:
        decay = _FSRS_5_DECAY
    else:
        decay = _FSRS_6_DEFAULT_DECAY
    return BundleGoal(new_per_day, compute_mean_recall(retention, decay), retention)


def _add_flags(db: sqlite3.Connection, bundle: NoteBundle) -> None:
    # Only the low three bits are the flag.
    query = f"SELECT id, flags & {len(FLAG_NAMES) - 1} AS flag, CAST(mod AS INTEGER) FROM cards WHERE flag"
    if flags := {
        card_id: BundleFlag(flag, clip_modification_time(mod)) for card_id, flag, mod in db.execute(query)
    }:
        bundle.flags = {
            index: flags[card.anki_id] for index, card in enumerate(bundle.cards) if card.anki_id in flags
        }
