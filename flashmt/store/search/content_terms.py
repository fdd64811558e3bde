"""The terms that search content: text, fields, decks, tags, note types and templates."""

import re
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cached_property

from flashmt.errors import FlashmtError
from flashmt.rendering.fields import split_fields
from flashmt.rendering.notetype import NoteType
from flashmt.store.database import Database
from flashmt.store.decks import DECK_SEPARATOR, list_decks, split_deck_name
from flashmt.store.note_content import load_note_types
from flashmt.store.search.parser import SearchTerm
from flashmt.store.search.patterns import (
    RegexCompiler,
    WildcardPattern,
    compile_glob,
    filter_names,
    remove_combining_marks,
)
from flashmt.store.search.statement import Condition, StatementParameters, build_condition
from flashmt.store.search.text import VARIANT_SEPARATOR, ensure_display_text, fold_text, list_field_variants

# A term with HTML, cloze syntax, brackets or a media file name also searches the fields as stored.
_MARKUP_PATTERN = re.compile(
    r"[<>\[\]]|\{\{|\}\}|&#?\w+;|\.(?:mp[34]|ogg|opus|wav|m4a|jpe?g|png|gif|svg|web[pm])\b"
)
_FIELD_NAME_PATTERN = re.compile(r"[^\W\d_]|\*")

type _FieldPredicate = Callable[[str, list[str]], object]
"""Takes a field as stored, and the variants of its display text."""


class ContentTerms:
    """Builds the conditions for the content terms of one search."""

    def __init__(self, db: Database, parameters: StatementParameters) -> None:
        self._db = db
        self._parameters = parameters
        self._regex_compiler = RegexCompiler()

    @cached_property
    def display_text_sql(self) -> str:
        """An SQL expression on `note` for its display text."""
        return ensure_display_text(self._db)

    def build_condition(self, term: SearchTerm) -> Condition:
        """Return the condition for `term`. Raise `FlashmtError` if its prefix is unknown."""
        prefix, argument = term.split_prefix()
        match prefix.lower():
            case "" | "sc":
                return self._build_text_condition(argument)
            case "deck":
                return self._build_deck_condition(argument)
            case "tag":
                return self._build_tag_condition(argument)
            case "note":
                names = filter_names(argument, [note_type.name for note_type in self._note_types.values()])
                return self._build_type_condition(lambda _, note_type: note_type.name in names)
            case "mid":
                ids = term.parse_ids()
                return self._build_type_condition(
                    lambda type_id, note_type: {type_id, note_type.anki_id} & ids
                )
            case "card":
                return self._build_template_condition(argument)
            case "re":
                is_match = self._regex_compiler.compile_predicate(argument)
                return self._select_notes("fields", "TRUE", is_match)
            case "w":
                pattern = WildcardPattern.parse(argument)
                is_match = self._regex_compiler.compile_predicate(pattern.build_word_regex())
                return self._select_by_display_text(pattern, is_match)
            case "nc":
                pattern = WildcardPattern.parse(argument, remove_combining_marks)
                is_match = compile_glob(f"*{pattern.build_glob()}*")
                return self._select_by_display_text(None, lambda text: is_match(remove_combining_marks(text)))
        return self._build_field_condition(prefix, argument) or self._build_unknown_prefix_condition(term)

    def _build_text_condition(self, text: str) -> Condition:
        pattern = WildcardPattern.parse(text)
        glob = f"*{pattern.build_glob('?' if text.strip('_') else '_')}*"
        placeholder = self._parameters.bind_value(glob)
        sql = f"{self.display_text_sql} GLOB {placeholder}"
        if pattern.wildcards:  # A wildcard must not span both variants.
            is_match = compile_glob(glob)
            spanning_ids = self._find_note_ids(
                self.display_text_sql,
                f"instr({self.display_text_sql}, ?) AND {self.display_text_sql} GLOB ?",
                lambda display_text: not any(map(is_match, display_text.split(VARIANT_SEPARATOR))),
                VARIANT_SEPARATOR,
                glob,
            )
            sql += f" AND note.id NOT IN {self._parameters.bind_list(spanning_ids)}"
        if _MARKUP_PATTERN.search(text):
            source_glob = f"*{WildcardPattern.parse(text, _lower_ascii).build_glob()}*"
            sql += f" OR lower(fields) GLOB {self._parameters.bind_value(source_glob)}"
            sql += f" OR search GLOB {placeholder}"
        return build_condition(sql, "note", is_selective=len(text) > 1)  # One character matches many notes.

    def _build_unknown_prefix_condition(self, term: SearchTerm) -> Condition:
        """Treat `term` as text, such as `12:30` or a URL, unless it is more likely a misspelled prefix."""
        prefix, argument = term.split_prefix()
        if _FIELD_NAME_PATTERN.match(prefix) and not argument.startswith(("//", " ")):
            glob = f"*{WildcardPattern.parse(term.text).build_glob()}*"
            query = f"SELECT 1 FROM note WHERE NOT deleted AND {self.display_text_sql} GLOB ? LIMIT 1"
            if not self._db.fetch_rows(query, glob):
                raise FlashmtError(
                    f"“{prefix}:” is neither a search term nor a field name. To find a colon, write \\:."
                )
        return self._build_text_condition(term.text)

    def _build_field_condition(self, name_pattern: str, argument: str) -> Condition | None:
        """Return None if no note type has a field that matches `name_pattern`."""
        note_types = self._note_types
        names = filter_names(name_pattern, {name for type_ in note_types.values() for name in type_.fields})
        if not names:
            return None
        indices_by_type_id = {
            type_id: indices
            for type_id, note_type in note_types.items()
            if (indices := [index for index, name in enumerate(note_type.fields) if name in names])
        }
        is_match, glob = self._compile_field_predicate(argument)

        def has_matching_field(type_id: int, joined_fields: str, display_text: str) -> bool:
            fields = split_fields(joined_fields)
            return any(
                is_match(
                    fields[index] if index < len(fields) else "", list_field_variants(display_text, index)
                )
                for index in indices_by_type_id[type_id]
            )

        return self._select_notes(
            f"note_type_id, fields, {self.display_text_sql}",
            f"note_type_id IN ({_join_ids(indices_by_type_id)}) AND {self.display_text_sql} GLOB ?",
            has_matching_field,
            glob,
        )

    def _compile_field_predicate(self, argument: str) -> tuple[_FieldPredicate, str]:
        """Return the predicate, and a glob that the display text of each matching note satisfies."""
        if argument.startswith("re:"):
            search_text = self._regex_compiler.compile_predicate(argument[3:])
            return lambda field, _: search_text(field), "*"
        if argument.startswith("nc:"):
            is_match = compile_glob(WildcardPattern.parse(argument[3:], remove_combining_marks).build_glob())
            return lambda _, texts: any(is_match(remove_combining_marks(text)) for text in texts), "*"
        pattern = WildcardPattern.parse(argument)
        is_match = compile_glob(pattern.build_glob())
        if not any(pattern.literals):  # For `Audio:` and `Audio:_*`, a field with only media is not empty.
            return lambda field, texts: any(map(is_match, texts or [field])), "*"
        if _MARKUP_PATTERN.search(argument):
            return lambda field, texts: any(map(is_match, [*texts, fold_text(field)])), "*"
        return lambda _, texts: any(map(is_match, texts)), f"*{pattern.build_glob()}*"

    def _select_by_display_text(
        self, pattern: WildcardPattern | None, is_match: Callable[[str], object]
    ) -> Condition:
        """Select the notes that contain `pattern`, if any, and have a variant that satisfies `is_match`."""
        return self._select_notes(
            self.display_text_sql,
            f"{self.display_text_sql} GLOB ?",
            lambda display_text: any(map(is_match, display_text.split(VARIANT_SEPARATOR))),
            f"*{pattern.build_glob()}*" if pattern else "*",
        )

    def _select_notes(
        self, columns: str, condition: str, is_match: Callable[..., object], *values: object
    ) -> Condition:
        note_ids = self._find_note_ids(columns, condition, is_match, *values)
        return Condition(f"note_id IN {self._parameters.bind_list(note_ids)}")

    def _find_note_ids(
        self, columns: str, condition: str, is_match: Callable[..., object], *values: object
    ) -> list[int]:
        """Return the notes that satisfy the SQL `condition` with `values`, and `is_match(*columns)`."""
        with (
            self._db.transaction(write=False),
            closing(
                self._db.execute(f"SELECT id, {columns} FROM note WHERE NOT deleted AND {condition}", *values)
            ) as rows,
        ):
            return [row[0] for row in rows if is_match(*row[1:])]

    def _build_deck_condition(self, pattern: str) -> Condition:
        decks = list_decks(self._db)
        normalized_pattern = DECK_SEPARATOR.join(split_deck_name(pattern))
        names = filter_names(normalized_pattern, [deck.name for deck in decks], include_descendants=True)
        if not names and pattern in ("current", "filtered"):
            raise FlashmtError(f"“deck:{pattern}” is not supported: flashmt has no {pattern} deck.")
        return Condition(f"deck_id IN ({_join_ids(deck.id for deck in decks if deck.name in names)})")

    def _build_tag_condition(self, pattern: str) -> Condition:
        """Match in Python, because SQLite folds only ASCII case. `note.tags` has few distinct values."""
        tag_lists = self._db.memoize(_list_distinct_tags)
        all_tags = {tag for tag_list in tag_lists for tag in tag_list.split()}
        if pattern.startswith("re:"):
            tags = set(filter(self._regex_compiler.compile_predicate(pattern[3:]), all_tags))
        else:
            tags = filter_names(pattern.removeprefix("nc:"), all_tags, include_descendants=True)
        matching_lists = [tag_list for tag_list in tag_lists if not tags.isdisjoint(tag_list.split())]
        if not tags and pattern.lower() == "none":
            matching_lists = [""]
        return build_condition(
            f"tags IN {self._parameters.bind_list(matching_lists)}", "note", is_selective=True
        )

    def _build_type_condition(self, is_match: Callable[[int, NoteType], object]) -> Condition:
        type_ids = (
            type_id for type_id, note_type in self._note_types.items() if is_match(type_id, note_type)
        )
        return build_condition(f"note_type_id IN ({_join_ids(type_ids)})", "note")

    def _build_template_condition(self, pattern: str) -> Condition:
        if re.fullmatch(r"[0-9]{1,9}", pattern):
            return Condition(f"ordinal = {max(int(pattern), 1) - 1}")
        note_types = self._note_types
        names = filter_names(
            pattern, {template.name for type_ in note_types.values() for template in type_.templates}
        )
        keys = [
            f"{type_id} {ordinal}"
            for type_id, note_type in note_types.items()
            for ordinal, template in enumerate(note_type.templates)
            if template.name in names
        ]
        cloze_ids = _join_ids(type_id for type_id, note_type in note_types.items() if note_type.cloze)
        key_sql = f"note_type_id || ' ' || iif(note_type_id IN ({cloze_ids}), 0, ordinal)"
        return build_condition(f"{key_sql} IN {self._parameters.bind_list(keys)}", "note")

    @property
    def _note_types(self) -> dict[int, NoteType]:
        return self._db.memoize(load_note_types)


def _list_distinct_tags(db: Database) -> list[str]:
    return [tags for (tags,) in db.fetch_rows("SELECT DISTINCT tags FROM note")]


def _join_ids(ids: Iterable[int]) -> str:
    return ", ".join(map(str, ids))


def _lower_ascii(text: str) -> str:
    """Return `text` as SQLite's `lower` does."""
    return re.sub("[A-Z]+", lambda match: match[0].lower(), text)
