"""The `flashmt dictionary`, `flashmt lookup` and `flashmt generate` commands."""

import sys
from collections.abc import Iterator
from typing import Annotated

import typer

import flashmt
from flashmt.cli.common import (
    JsonOption,
    LearnerOption,
    open_collection_and_learner,
    print_json,
    print_table,
    show_progress_bar,
)
from flashmt.errors import FlashmtError
from flashmt.text import pluralize
lazy from flashmt.dictionary.cards import format_headword, summarize_meaning
lazy from flashmt.dictionary.descriptions import describe_dictionary, describe_grammar, describe_sense
lazy from flashmt.dictionary.entries import Entry
lazy from flashmt.dictionary.index import DictionaryInfo
lazy from flashmt.dictionary.library import MissingDictionaryError

_MAX_PRINTED_SENSES = 6
_MAX_PRINTED_ENTRIES = 4

LanguageOption = Annotated[
    str | None, typer.Option("--language", metavar="CODE", help="The language being learned, such as es.")
]
NativeLanguageOption = Annotated[
    str | None, typer.Option("--native-language", metavar="CODE", help="The language of the meanings.")
]

dictionary_app = typer.Typer(
    help="Add, list and remove dictionaries.", no_args_is_help=True, rich_markup_mode=None
)


@dictionary_app.command("add")
def run_dictionary_add_command(
    source: Annotated[str, typer.Argument(help="A file, or a pair of languages to download from WikDict.")],
    language: LanguageOption = None,
    native_language: NativeLanguageOption = None,
    as_json: JsonOption = False,
) -> None:
    """Index a StarDict, dictd, Yomitan or Wiktionary file or a two-column table, or download a dictionary.

    \b
    flashmt dictionary add es-en
    flashmt dictionary add /usr/share/dictd/freedict-deu-eng.index
    flashmt dictionary add glossary.tsv --language pt
    """
    with flashmt.open() as collection, show_progress_bar() as report:
        info = collection.dictionaries.add(source, language, native_language, report=report)
    if as_json:
        print_json(_serialize_dictionary(info))
    else:
        print(f"Added “{info.name}”: {describe_dictionary(info)}")


@dictionary_app.command("list")
def run_dictionary_list_command(
    show_credits: Annotated[bool, typer.Option("--credits", help="Print the authors and licences.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the dictionaries. Of several for one pair of languages, the first has precedence."""
    with flashmt.open() as collection:
        infos, errors = collection.dictionaries.library.list_dictionaries()
    for error in errors:
        print(f"flashmt: {error}", file=sys.stderr)
    if as_json:
        print_json(list(map(_serialize_dictionary, infos)))
    elif not infos:
        print(MissingDictionaryError(None))
    elif show_credits:
        print(
            *(f"{info.name}: {info.title}\n\n{info.credit or 'It states no credit.'}" for info in infos),
            sep="\n\n",
        )
    else:
        rows = [
            (
                info.name,
                f"{info.language}-{info.native_language or '?'}",
                info.title,
                f"{info.headword_count:,}",
            )
            for info in infos
        ]
        print_table(("Name", "Pair", "Title", "Words"), rows, left_aligned_count=3)


@dictionary_app.command("remove")
def run_dictionary_remove_command(
    name: Annotated[str, typer.Argument(help="As `flashmt dictionary list` prints it.")],
) -> None:
    """Remove a dictionary. Its source file and the cards made from it stay."""
    with flashmt.open() as collection:
        collection.dictionaries.remove(name)
    print(f"Removed the dictionary “{name}”.")


def run_lookup_command(
    words: Annotated[list[str], typer.Argument(metavar="WORD", help="In any inflected form.")],
    language: LanguageOption = None,
    native_language: NativeLanguageOption = None,
    show_all: Annotated[bool, typer.Option("--all", help="Print every entry and sense.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Look a word up. Common senses come first.

    \b
    flashmt lookup krochen --language de
    """
    word = " ".join(words)
    with flashmt.open() as collection:
        entries = collection.dictionaries.look_up(word, language, native_language)
    if not entries:
        raise FlashmtError(f"“{word[:60]}” is not in the dictionary.")
    if as_json:
        print_json(list(map(_serialize_entry, entries)))
    else:
        print(*_format_entries(entries, show_all=show_all), sep="\n")


def run_generate_command(
    context: typer.Context,
    language: Annotated[str, typer.Argument(metavar="CODE", help="The language being learned, such as es.")],
    word_count: Annotated[int, typer.Option("--words", metavar="N", help="How many words.")] = 5000,
    deck: Annotated[
        str | None, typer.Option("--deck", metavar="NAME", help="Default: such as “Frequent Spanish”.")
    ] = None,
    native_language: NativeLanguageOption = None,
    as_json: JsonOption = False,
    learner_name: LearnerOption = None,
) -> None:
    """Make a deck of a language's most frequent words, from the dictionary.

    \b
    flashmt generate es --words 5000
    """
    with (
        open_collection_and_learner(context, learner_name) as (collection, learner),
        show_progress_bar() as report,
    ):
        summary = collection.dictionaries.generate_deck(
            language, word_count, deck, native_language=native_language, learner=learner, report=report
        )
        offers_placement = learner.placement(summary.deck).is_recommended
    if as_json:
        print_json({"deck": summary.deck, "notes": summary.notes, "existing": summary.existing})
        return
    print(f"Added {pluralize(summary.notes, 'word')} to “{summary.deck}”.")
    if summary.existing:
        print(f"  The collection already had {summary.existing:,} more, which count toward this deck.")
    if (found_count := summary.notes + summary.existing) < word_count:
        print(f"  The dictionary has only {found_count:,} of the {word_count:,} words.")
    if offers_placement:
        print("  To skip the words that you know, open `flashmt` and take the deck's placement test.")


def _format_entries(entries: list[Entry], *, show_all: bool) -> Iterator[str]:
    omitted_count = sum(len(entry.senses) for entry in entries)
    printed_entries = entries if show_all else entries[:_MAX_PRINTED_ENTRIES]
    for entry in printed_entries:
        yield f"{format_headword(entry)}  {describe_grammar(entry)}".rstrip()
        for number, sense in enumerate(entry.senses if show_all else entry.senses[:_MAX_PRINTED_SENSES], 1):
            omitted_count -= 1
            yield f"{number:>3}. {describe_sense(sense)}"
            for example in sense.examples[: None if show_all else 1]:
                yield f"       {' – '.join(filter(None, example))}"
        yield ""
    omitted_text = f" --all prints {pluralize(omitted_count, 'more sense')}." * bool(omitted_count)
    names = ", ".join(dict.fromkeys(entry.dictionary_name for entry in printed_entries))
    yield f"From {names}.{omitted_text}"


def _serialize_entry(entry: Entry) -> dict[str, object]:
    return {
        "lemma": entry.lemma,
        "headword": format_headword(entry),
        "meaning": summarize_meaning(entry),
        "language": entry.language,
        "part_of_speech": entry.part_of_speech or None,
        "gender": entry.gender or None,
        "reading": entry.reading or None,
        "dictionary": entry.dictionary_name,
        "senses": [
            {
                "glosses": sense.glosses,
                "labels": sense.labels,
                "note": sense.note or None,
                "pattern": sense.pattern or None,
                "examples": [example._asdict() for example in sense.examples],
            }
            for sense in entry.senses
        ],
    }


def _serialize_dictionary(info: DictionaryInfo) -> dict[str, object]:
    return {
        "name": info.name,
        "title": info.title,
        "format": info.format_name,
        "language": info.language,
        "native_language": info.native_language,
        "words": info.headword_count,
        "credit": info.credit,
    }
