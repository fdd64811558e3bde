"""The syntax of a search: terms, `and`, `or`, negation, groups, quotes and escapes."""

import re
from collections import deque
from typing import NamedTuple

from flashmt.errors import FlashmtError

MAX_SEARCH_TERM_COUNT = 200
MAX_GROUP_DEPTH = 20

# The closing quote is optional, since the user may still be typing. Parentheses that touch a word and contain
# no space, as in `amigo(a)` and `(s)he`, are text.
_TOKEN_PATTERN = re.compile(
    r"""(?P<minus>-(?=\S))?(?P<body>
        (?:and|or)(?=\()
        | (?:\([^\s()"]*+\)(?=\w)(?!(?:and|or)\b) | (?![()]))
          (?:\\\S | "(?:\\.|[^"])*+"? | \([^\s()"]*+\) | [^\s()"])++
        | [()])""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_QUOTE_PATTERN = re.compile(r'(\\.)|"', re.DOTALL)
_PREFIX_PATTERN = re.compile(r"((?:\\.|[^\\:])++):(.*)", re.DOTALL)
_OPERATORS = "and", "or"


class SearchTerm(NamedTuple):
    """A term without its quotes. Escape sequences are kept, since their meaning depends on the prefix."""

    text: str

    def split_prefix(self) -> tuple[str, str]:
        """Return the parts before and after the first unescaped colon. Without one, the prefix is empty."""
        match = _PREFIX_PATTERN.fullmatch(self.text)
        return (match[1], match[2]) if match else ("", self.text)

    def parse_ids(self) -> set[int]:
        """Return the comma-separated integers after the prefix, or raise `FlashmtError`."""
        prefix, argument = self.split_prefix()
        if not re.fullmatch(r"-?[0-9]{1,19}(?:,-?[0-9]{1,19})*+", argument):
            raise FlashmtError(f"“{prefix}:” needs ids separated by commas, got “{argument}”.")
        return set(map(int, argument.split(",")))


class Negation(NamedTuple):
    """Matches the cards that `operand` does not match."""

    operand: SearchNode


class Conjunction(NamedTuple):
    """Matches the cards that all `operands` match. Without operands, it matches every card."""

    operands: list[SearchNode]


class Disjunction(NamedTuple):
    """Matches the cards that any of `operands` matches."""

    operands: list[SearchNode]


type SearchNode = SearchTerm | Negation | Conjunction | Disjunction


class _Token(NamedTuple):
    text: str
    is_negated: bool

    @property
    def syntax(self) -> str:
        """The operator or parenthesis, in lower case, or "" for a term."""
        text = self.text.lower()
        return text if text in ("(", ")") or (text in _OPERATORS and not self.is_negated) else ""


def parse_search(query: str) -> SearchNode:
    """Return the syntax tree of `query`. As in Anki, `and` has a higher precedence than `or`.

    Raises:
        FlashmtError: `query` is malformed, or exceeds `MAX_SEARCH_TERM_COUNT` or `MAX_GROUP_DEPTH`.
    """
    tokens = deque(_Token(match["body"], bool(match["minus"])) for match in _TOKEN_PATTERN.finditer(query))
    if (term_count := sum(not token.syntax for token in tokens)) > MAX_SEARCH_TERM_COUNT:
        raise FlashmtError(f"A search can have at most {MAX_SEARCH_TERM_COUNT} terms, got {term_count}.")
    if not tokens:
        return Conjunction([])
    if len(tokens) == 1 and tokens[0].syntax in _OPERATORS:  # It has no operands, so it is a word.
        return SearchTerm(tokens[0].text)
    if {token.syntax for token in tokens} == {"", ")"} and not re.search(r"(?<!\S)\)", query):
        return parse_search(re.sub(r"(\\.)|([()])", lambda match: match[1] or f"\\{match[2]}", query))  # `:)`
    node = _parse_disjunction(tokens, depth=0)
    if tokens:
        raise FlashmtError("The search has a “)” without a “(”. To find the character, write \\).")
    return node


def _parse_disjunction(tokens: deque[_Token], depth: int) -> SearchNode:
    operands = [_parse_conjunction(tokens, depth)]
    while tokens and tokens[0].syntax == "or":
        _consume_operator(tokens)
        operands.append(_parse_conjunction(tokens, depth))
    return operands[0] if len(operands) == 1 else Disjunction(operands)


def _parse_conjunction(tokens: deque[_Token], depth: int) -> SearchNode:
    operands = [_parse_operand(tokens, depth)]
    while tokens and tokens[0].syntax not in ("or", ")"):
        if tokens[0].syntax == "and":
            _consume_operator(tokens)
        operands.append(_parse_operand(tokens, depth))
    return operands[0] if len(operands) == 1 else Conjunction(operands)


def _consume_operator(tokens: deque[_Token]) -> None:
    operator = tokens.popleft()
    if not tokens or tokens[0].syntax == ")":
        raise _build_operator_error(operator)


def _parse_operand(tokens: deque[_Token], depth: int) -> SearchNode:
    token = tokens.popleft()
    node: SearchNode
    match token.syntax:
        case "":
            node = SearchTerm(_QUOTE_PATTERN.sub(r"\1", token.text))
        case "(":
            node = _parse_group(tokens, depth + 1)
        case ")":
            raise FlashmtError("The search has a “)” without a term before it. To find it, write \\).")
        case _:
            raise _build_operator_error(token)
    return Negation(node) if token.is_negated else node


def _parse_group(tokens: deque[_Token], depth: int) -> SearchNode:
    if depth > MAX_GROUP_DEPTH:
        raise FlashmtError(f"A search can nest at most {MAX_GROUP_DEPTH} groups.")
    node = _parse_disjunction(tokens, depth) if tokens else None
    if node is None or not tokens:
        raise FlashmtError("The search has a “(” without a “)”. To find the character, write \\(.")
    tokens.popleft()
    return node


def _build_operator_error(token: _Token) -> FlashmtError:
    return FlashmtError(f'“{token.text}” needs a term on each side. To find the word, write "{token.text}".')


def build_search_term(prefix: str, name: str) -> str:
    """Return the quoted term that finds the deck or tag `name`. `prefix` is "deck" or "tag"."""
    escaped_name = re.sub(r'[\\"*_]|(?<=^re):|(?<=^nc):', r"\\\g<0>", name)
    return f'{prefix}:"{escaped_name}"'
