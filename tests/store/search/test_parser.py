import pytest
from hypothesis import given
from hypothesis import strategies as st

from flashmt.errors import FlashmtError
from flashmt.store.search.parser import Conjunction, Negation, SearchTerm, parse_search


def format_node(node):
    if isinstance(node, SearchTerm):
        return f"<{node.text}>"
    if isinstance(node, Negation):
        return f"!{format_node(node.operand)}"
    return "[{}]".format(
        ("&" if isinstance(node, Conjunction) else "|").join(map(format_node, node.operands))
    )


@pytest.mark.parametrize(
    ("query", "expected_tree"),
    [
        ("  ", "[]"),
        ("a b OR c and d", "[[<a>&<b>]|[<c>&<d>]]"),
        ("a\u3000-(b or -c)", "[<a>&![<b>|!<c>]]"),
        ("(a)or(b)", "[<a>|<b>]"),
        ("a(b or c)", "[<a>&[<b>|<c>]]"),
        ("((a))", "<a>"),
        ('"a or (b" "or" -or', "[<a or (b>&<or>&!<or>]"),
        ('deck:"a b" "tag:c d', "[<deck:a b>&<tag:c d>]"),
        (r'"a\"b" \(c \-d', r"[<a\"b>&<\(c>&<\-d>]"),
        ("amigo(a) (s)he", "[<amigo(a)>&<(s)he>]"),
        ("(amigo(a) or b)", "[<amigo(a)>|<b>]"),
        (":)", r"<:\)>"),
        ("or", "<or>"),
        ("order android", "[<order>&<android>]"),
        ("- --a", "[<->&!<-a>]"),
    ],
)
def test_parse_search_returns_tree(query, expected_tree):
    assert format_node(parse_search(query)) == expected_tree


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("(a", "without a “\\)”"),
        ("(", "without a “\\)”"),
        ("a or b)", "without a “\\(”"),
        ("a )", "without a “\\(”"),
        ("()", "without a term"),
        ("a or", "each side"),
        ("and a", "each side"),
        ("a or or b", "each side"),
        ("(a and) b", "each side"),
        ("(" * 500 + "a" + ")" * 500, "at most 20 groups"),
        ("a " * 201, "at most 200 terms"),
    ],
    ids=lambda value: value[:12],
)
def test_parse_search_raises_for_malformed_query(query, message):
    with pytest.raises(FlashmtError, match=message):
        parse_search(query)


@given(st.text("abé校'%:_", min_size=1))
def test_parse_search_keeps_word_without_syntax(word):
    assert parse_search(word) == SearchTerm(word)
