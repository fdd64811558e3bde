"""The text of the gender lesson: rules with their examples and exceptions, and the quiz's feedback."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text
from textual.theme import Theme

from flashmt.gender.lesson import EndingGroup, QuizResult
from flashmt.gender.nouns import Noun
from flashmt.gender.rules import EndingRule
from flashmt.rendering.entry_layout import get_article_color


def format_noun(noun: Noun, language: str | None, ending: str = "") -> Text:
    """Format `noun` with its article in the colour of its gender, and with `ending` underlined."""
    text = Text.assemble((noun.article, get_article_color(noun.article, language)), f" {noun.word}")
    if ending:
        text.stylize("bold underline", -len(ending))
    return text


def format_ending_groups(groups: Sequence[EndingGroup], language: str | None, width: int) -> Text:
    """Format each rule of `groups` as a row with its examples, and as many exceptions as fit in `width`."""
    rows = [(rule, group) for group in groups if (rule := group.rule)]
    cells = [(f"-{rule.ending}", rule.article, _format_share(rule)) for rule, _ in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    indent = " " * (sum(widths) + 2 * len(widths))
    lines = []
    for (rule, group), (ending, article, share) in zip(rows, cells, strict=True):
        heading = Text.assemble(
            (ending.rjust(widths[0]), "bold"),
            (f"  {article:{widths[1]}}", f"bold {get_article_color(article, language)}"),
            (f"  {share:{widths[2]}}  ", "dim"),
        )
        line = heading + format_noun(group.examples[0], language, rule.ending)
        for noun in group.examples[1:]:
            example = format_noun(noun, language, rule.ending)
            if line.cell_len + example.cell_len + len(", ,") > width:
                lines.append(line.append(","))
                line = Text(indent) + example
            else:
                line += Text(", ") + example
        lines.append(line.append("  ← missed", "italic") if group.was_missed else line)
        if group.exceptions:
            lines.append(
                Text(indent).append(_format_exceptions(group.exceptions, width - len(indent)), "dim")
            )
    return Text("\n").join(lines)


def format_quiz_result(noun: Noun, result: QuizResult, theme: Theme) -> Text:
    """Format the verdict on an answer for `noun`, and the rule that it follows or is an exception to."""
    color = ((theme.success or "green") if result.correct else (theme.error or "red")).removeprefix("ansi_")
    text = Text.assemble(
        ("✓ Correct" if result.correct else f"✗ The article is “{noun.article}”", f"bold {color}")
    )
    if rule := result.rule:
        prefix = "Most nouns" if rule.regular_count < rule.noun_count else "Nouns"
        prefix = "An exception: most nouns" if result.is_exception else prefix
        text.append(
            f"\n{prefix} in -{rule.ending} take “{rule.article}” ({_format_share(rule)} in this deck)."
        )
    return text


def _format_share(rule: EndingRule) -> str:
    return f"{rule.regular_count} of {rule.noun_count}"


def _format_exceptions(nouns: Sequence[Noun], width: int) -> str:
    text = f"exception{'s' * (len(nouns) > 1)}: {nouns[0].article} {nouns[0].word}"
    for index, noun in enumerate(nouns[1:], 1):
        longer_text = f"{text}, {noun.article} {noun.word}"
        remainder = f" and {len(nouns) - index} more"
        if cell_len(longer_text + remainder * (index + 1 < len(nouns))) > width:
            return text + remainder
        text = longer_text
    return text
