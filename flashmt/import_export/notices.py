"""The text by which an import summary identifies a note."""

from flashmt.formats.bundle import BundleNote, ImportNotice, truncate_excerpt
from flashmt.rendering.fields import convert_html_to_text, split_fields

_MAX_EXCERPT_INPUT_LENGTH = 2000


def build_note_notice(note: BundleNote, predicate: str) -> ImportNotice:
    """Return a notice whose subject is the line of `note`, or "a note" if it has no line number."""
    reason = predicate if note.line_number else f"a note {predicate}"
    return ImportNotice(note.line_number, reason, format_fields_excerpt(note.fields))


def format_fields_excerpt(joined_fields: str) -> str:
    """Return the start of the non-empty fields as one line of plain text."""
    texts = split_fields(joined_fields[:_MAX_EXCERPT_INPUT_LENGTH])
    if "<" in joined_fields or "&" in joined_fields:
        texts = list(map(convert_html_to_text, texts))
    return truncate_excerpt(" | ".join(filter(None, texts)))
