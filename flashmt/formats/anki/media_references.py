"""Conversion of `src` attributes: flashmt percent-decodes them, and Anki looks them up literally."""

import html
import re
from collections.abc import Container
from urllib.parse import quote, unquote

from flashmt.formats.media import encode_src_attribute, rewrite_src_attributes

# Anki's web view does decode `src`, so a name such as `a%20b.png` is displayed through `srcset`.
_IMAGE_SOURCE_PATTERN = re.compile(r'(?<=<img )src="([^"%]*%[^"]*)"')
_ADDED_SRCSET_PATTERN = re.compile(r'(?<=<img )(src="[^"]*") srcset="[^"\s]*%25[^"\s]*"')


def convert_references_to_anki(fields: str, media_names: Container[str], *, add_srcset: bool) -> str:
    """Return `fields` with each reference to one of `media_names` as that literal name."""

    def convert_reference(reference: str) -> str | None:
        return html.escape(name) if (name := unquote(reference)) in media_names else None

    def append_srcset(match: re.Match[str]) -> str:
        name = html.unescape(match[1])
        return (
            f'{match[0]} srcset="{quote(name)}"'
            if name in media_names and unquote(name) != name
            else match[0]
        )

    fields = rewrite_src_attributes(fields, convert_reference)
    return _IMAGE_SOURCE_PATTERN.sub(append_srcset, fields) if add_srcset else fields


def convert_references_from_anki(fields: str, media_names: Container[str]) -> str:
    """Return `fields` with each literal reference to one of `media_names` encoded, if it needs to be."""

    def convert_reference(name: str) -> str | None:
        return encode_src_attribute(name) if name in media_names and unquote(name) != name else None

    return rewrite_src_attributes(_ADDED_SRCSET_PATTERN.sub(r"\1", fields), convert_reference)
