"""Runs a search: compiles its syntax tree to one SQL statement, and sorts the result."""

import numpy as np

from flashmt.bulk import select_integer_columns
from flashmt.store.cards import ITEM_DIFFICULTY_SQL
from flashmt.store.database import Database
from flashmt.store.errors import translate_errors
from flashmt.store.search.content_terms import ContentTerms
from flashmt.store.search.parser import Conjunction, Negation, SearchNode, SearchTerm, parse_search
from flashmt.store.search.statement import Condition, JoinedTable, StatementParameters
from flashmt.store.search.study_terms import LearnerState, StudyTerms

_SORT_EXPRESSIONS = frozendict(
    {
        "deck": "(SELECT name FROM deck WHERE id = deck_id) COLLATE NOCASE",
        "due": "due",
        "reviews": "coalesce(reviews, 0)",
        "difficulty": ITEM_DIFFICULTY_SQL,
        "type": """(SELECT json_extract(definition, '$.name') FROM note_type WHERE id = note_type_id)
            COLLATE NOCASE""",
        "flag": "nullif(flag, 0)",
    }
)
_SORT_TABLES: frozendict[str, JoinedTable] = frozendict(
    front="note", type="note", due="progress", reviews="progress", flag="progress"
)


def search_cards(
    db: Database, learner: LearnerState, query: str, order: str = "position", descending: bool = False
) -> list[int]:
    """Return the ids of the cards that match `query`.

    `order` is "position", "front" or a key of `_SORT_EXPRESSIONS`. Position breaks ties.
    """
    parameters = StatementParameters()
    content_terms = ContentTerms(db, parameters)
    condition = _compile_node(parse_search(query), StudyTerms(learner, parameters), content_terms)
    if order in _SORT_TABLES:
        condition = condition._replace(tables=condition.tables | {_SORT_TABLES[order]})
    source = (
        f"{_build_from_clause(condition, learner.learner_id)} WHERE NOT card.deleted AND ({condition.sql})"
    )
    if order == "position":  # The default order, which NumPy sorts faster than SQLite.
        with translate_errors(db.path):
            card_ids, positions = select_integer_columns(
                db.connection, ["card.id", "position"], source, *parameters.values
            )
        return [*card_ids[np.lexsort((card_ids, -positions if descending else positions))].tolist()]
    expression = content_terms.display_text_sql if order == "front" else _SORT_EXPRESSIONS[order]
    statement = f"""SELECT card.id FROM {source}
        ORDER BY {expression} {"DESC" if descending else "ASC"} NULLS LAST, position, card.id"""
    return [card_id for (card_id,) in db.fetch_rows(statement, *parameters.values)]


def _compile_node(node: SearchNode, study_terms: StudyTerms, content_terms: ContentTerms) -> Condition:
    if isinstance(node, SearchTerm):
        return study_terms.build_condition(node) or content_terms.build_condition(node)
    if isinstance(node, Negation):
        operand = _compile_node(node.operand, study_terms, content_terms)
        return Condition(f"({operand.sql}) IS NOT TRUE", operand.tables)
    if not (operands := [_compile_node(operand, study_terms, content_terms) for operand in node.operands]):
        return Condition("TRUE")
    is_conjunction = isinstance(node, Conjunction)
    combine_tables = frozenset.union if is_conjunction else frozenset.intersection
    return Condition(
        (" AND " if is_conjunction else " OR ").join(f"({operand.sql})" for operand in operands),
        frozenset.union(*(operand.tables for operand in operands)),
        combine_tables(*(operand.selective_tables for operand in operands)),
    )


def _build_from_clause(condition: Condition, learner_id: int) -> str:
    """Join only the required tables, starting with a selective one, which SQLite cannot identify itself."""
    join_conditions = {
        "note": "note.id = note_id",
        "progress": f"progress.learner_id = {learner_id} AND progress.card_id = card.id",
    }
    first_table = min(condition.selective_tables, default=None)  # `note`, if both are selective
    clauses = [f"{first_table} CROSS JOIN card ON {join_conditions[first_table]}" if first_table else "card"]
    clauses += [
        f"LEFT JOIN {table} ON {join_conditions[table]}"
        for table in sorted(condition.tables)
        if table != first_table
    ]
    return " ".join(clauses)
