"""The `flashmt add` and `flashmt types` commands."""

import sys
from typing import Annotated

import typer

import flashmt
from flashmt.cli.common import (
    JsonOption,
    LearnerOption,
    open_collection_and_learner,
    print_json,
    print_table,
)
from flashmt.cli.dictionaries import LanguageOption
from flashmt.errors import FlashmtError
from flashmt.text import pluralize
lazy from flashmt.dictionary.cards import orient_note
lazy from flashmt.rendering.cloze import find_cloze_numbers
lazy from flashmt.study.collection import Collection
lazy from flashmt.study.dictionaries import NoteDraft
lazy from flashmt.study.note_types import NoteTypeInfo

_DEFAULT_DECK_NAME = "Words"


def run_add_command(
    context: typer.Context,
    front: Annotated[
        str, typer.Argument(help="The question, a word to look up, or a text with {{c1::gaps}}.")
    ] = "",
    back: Annotated[str, typer.Argument(help="The answer. Default: from the dictionary.")] = "",
    more_values: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[MORE]...", help="With these or --type, the values fill the fields in order."
        ),
    ] = None,
    deck: Annotated[
        str | None,
        typer.Option("--deck", metavar="NAME", help="Made if missing. Needed once there are several."),
    ] = None,
    tags: Annotated[
        list[str] | None, typer.Option("--tag", metavar="TAG", help="May be given several times.")
    ] = None,
    type_name: Annotated[
        str | None,
        typer.Option("--type", metavar="NAME", help="One of `flashmt types`. Default: the deck's usual one."),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--field", metavar="NAME=TEXT", help="Sets a field. May be given several times."),
    ] = None,
    language: LanguageOption = None,
    as_json: JsonOption = False,
    learner_name: LearnerOption = None,
) -> None:
    """Add a note of any type.

    \b
    flashmt add "el perro" dog --deck spanish --tag animal
    flashmt add desarrollar --deck spanish
    flashmt add "Ich {{c1::habe}} Hunger." --deck german
    flashmt add --type Vocab --field Word=猫 --field Meaning=cat --deck japanese
    """
    with open_collection_and_learner(context, learner_name) as (collection, learner):
        deck_names = collection.decks.names()
        if deck is None:
            if len(deck_names) > 1:
                raise FlashmtError("There are several decks. Select one with --deck NAME.")
            deck = deck_names[0] if deck_names else _DEFAULT_DECK_NAME
        has_more_fields = bool(more_values or assignments)
        if type_name is None:
            note_type = collection.note_types.get_default(deck, None if has_more_fields else front)
        else:
            note_type = collection.note_types.get(type_name)
        is_complete = back.strip() or has_more_fields or note_type.is_cloze or not note_type.back_field
        if is_complete or not front.strip() or find_cloze_numbers(front):
            if language:
                raise FlashmtError(
                    "--language selects the dictionary, and applies only to a word without a back."
                )
            draft, filled_values = None, {}
            if more_values or type_name:
                fields = _map_values_in_order(note_type, [front, back, *(more_values or [])])
            else:
                fields = note_type.map_sides(front, back)
            fields = _apply_assignments(note_type, fields, assignments or [])
            duplicates = collection.notes.find_duplicates(fields.get(note_type.front_field, ""))
            note = collection.note_types.add_note(deck, fields, tags or [], note_type.name)
        else:
            draft = _draft_note(collection, front, deck, language)
            duplicates = collection.notes.find_duplicates(draft.note.front)
            word_on_back = collection.dictionaries.get_deck_languages(deck).word_on_back
            if type_name or note_type.is_from_anki:
                fields = note_type.map_draft(draft, word_on_back=word_on_back)
                note = collection.note_types.add_note(deck, fields, tags or [], note_type.name)
            else:
                note = collection.dictionaries.add_draft(draft, deck, tags or [])
            sides = orient_note(draft.note, word_on_back=word_on_back)
            filled_values = {"front": sides.front, "back": sides.back}
        learner.choices.ensure_subscribed([note.deck])
    if duplicates:
        print(
            f"flashmt: “{duplicates[0].deck}” already had this word, as card {duplicates[0].card_ids[0]}.",
            file=sys.stderr,
        )
    if as_json:
        print_json({"deck": note.deck, "cards": note.card_ids} | filled_values)
    else:
        destination = f"“{note.deck}”" if note.deck in deck_names else f"a new deck, “{note.deck}”"
        print(f"Added {pluralize(len(note.card_ids), 'card')} to {destination}.")
        if draft:
            print(f"  {draft.note.front}  →  {draft.note.back}")


def _map_values_in_order(note_type: NoteTypeInfo, values: list[str]) -> dict[str, str]:
    if any(values[len(note_type.fields) :]):
        raise FlashmtError(
            f"The note type “{note_type.name}” has {pluralize(len(note_type.fields), 'field')}, "
            f"got {len(values)} values. Quote a value that has spaces."
        )
    return {name: value for name, value in zip(note_type.fields, values, strict=False) if value}


def _apply_assignments(
    note_type: NoteTypeInfo, fields: dict[str, str], assignments: list[str]
) -> dict[str, str]:
    """Return `fields` with each `NAME=TEXT` of `assignments`."""
    fields = dict(fields)
    for assignment in assignments:
        name, equals_sign, text = assignment.partition("=")
        if not equals_sign:
            raise FlashmtError(f"--field needs NAME=TEXT, got “{assignment}”.")
        if (field_name := note_type.find_field(name)) in fields:
            raise FlashmtError(f"The field “{field_name}” is given twice.")
        fields[field_name] = text
    return fields


def _draft_note(collection: Collection, word: str, deck: str, language: str | None) -> NoteDraft:
    try:
        return collection.dictionaries.draft_note(word, deck, language)
    except FlashmtError as error:
        raise FlashmtError(f"A card needs both a front and a back. {error}") from error


def run_types_command(as_json: JsonOption = False) -> None:
    """List note types and their fields.

    \b
    flashmt types
    """
    with flashmt.open() as collection:
        note_types = collection.note_types.list_all()
    if as_json:
        print_json(
            [
                {
                    "name": type_.name,
                    "notes": type_.note_count,
                    "cloze": type_.is_cloze,
                    "fields": type_.fields,
                }
                for type_ in note_types
            ]
        )
    else:
        rows = [(type_.name, ", ".join(type_.fields), type_.note_count) for type_ in note_types]
        print_table(("Type", "Fields", "Notes"), rows, left_aligned_count=2)
