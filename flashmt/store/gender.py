"""Queries for the gender lesson."""

from collections.abc import Sequence

from flashmt.rendering.extras import infer_extra_kind
from flashmt.rendering.fields import convert_html_to_text, split_fields
from flashmt.rendering.rendered_card import ExtraKind
from flashmt.store.cards import CardScope
from flashmt.store.database import ID_LIST, Database, encode_json_array
from flashmt.store.note_content import get_cached_note_type


def load_article_fields(db: Database, note_ids: Sequence[int]) -> dict[int, str]:
    """Return the plain text of the article field of those of `note_ids` that have one, by note id."""
    encoded_ids = encode_json_array(note_ids)
    articles_by_note_id = {}
    for (type_id,) in db.fetch_rows(
        f"SELECT DISTINCT note_type_id FROM note WHERE id IN {ID_LIST}", encoded_ids
    ):
        kinds = list(map(infer_extra_kind, get_cached_note_type(db, type_id).fields))
        if ExtraKind.ARTICLE in kinds:
            index = kinds.index(ExtraKind.ARTICLE)
            query = f"SELECT id, fields FROM note WHERE note_type_id = ?1 AND id IN {ID_LIST}"
            for note_id, fields in db.fetch_rows(query, type_id, encoded_ids):
                articles_by_note_id[note_id] = convert_html_to_text("".join(split_fields(fields)[index:][:1]))
    return articles_by_note_id


def find_note_card_ids(db: Database, scope: CardScope, note_ids: Sequence[int]) -> list[int]:
    """Return the first undeleted card of each of `note_ids`, in order, preferring a card in `scope`."""
    query = f"""SELECT note_id, id FROM card WHERE NOT deleted AND note_id IN {ID_LIST}
        ORDER BY ({scope.sql_condition}), ordinal DESC"""
    card_id_by_note_id = dict(db.fetch_rows(query, encode_json_array(note_ids)))
    return [card_id_by_note_id[note_id] for note_id in note_ids if note_id in card_id_by_note_id]
