"""The verdict on a typed answer, in words. It omits the right answer, which the card displays."""

from rich.text import Text
from textual.theme import Theme

from flashmt.study.answer_check import AnswerCheck
from flashmt.text import escape_control_characters

_MAX_MEANING_LENGTH = 60
_SLIP_MESSAGES = frozendict(
    accent="An accent or a mark is wrong or missing.",
    article="The word is right, but the article is not.",
)


def format_answer_feedback(check: AnswerCheck, theme: Theme) -> Text:
    """Format the typed text and its slip. Underlines and the line prefix make it readable without colour."""
    if check.correct or check.diff is None:
        return Text("✓ Correct", f"bold {(theme.success or 'green').removeprefix('ansi_')}")
    error_color = (theme.error or "red").removeprefix("ansi_")
    feedback = Text.assemble(("✗ ", f"bold {error_color}"))
    if not check.typed:
        return feedback.append("no answer", "italic dim")
    for segment in check.diff.typed_segments:
        is_marked = not segment.is_match and check.slip != "confusion"
        feedback.append(escape_control_characters(segment.text), f"bold underline {error_color}" * is_marked)
    if check.slip == "confusion":
        meaning = Text(" ".join(check.other_meaning.split()))
        meaning.truncate(_MAX_MEANING_LENGTH, overflow="ellipsis")
        feedback.append(f"\nThat is another word: {meaning.plain}", "italic")
    elif check.slip:
        feedback.append(f"\n{_SLIP_MESSAGES[check.slip]}", "italic")
    return feedback
