"""The `flashmt gender` command."""

from typing import Annotated

import typer

from flashmt.cli.common import (
    JsonOption,
    LearnerOption,
    open_collection_and_learner,
    print_json,
    print_table,
    truncate_table_cell,
)
lazy from flashmt.gender.lesson import EndingGroup
lazy from flashmt.gender.nouns import Noun


def run_gender_command(
    context: typer.Context,
    deck: Annotated[str, typer.Argument(help="A deck whose nouns have articles.")],
    count: Annotated[int, typer.Option(min=1, metavar="N", help="The number of examples.")] = 40,
    as_json: JsonOption = False,
    learner_name: LearnerOption = None,
) -> None:
    """List the nouns that best teach which endings take which article. In the app, G adds a quiz."""
    with open_collection_and_learner(context, learner_name) as (_, learner):
        lesson = learner.start_gender_lesson(deck)
    groups = lesson.group_by_ending(lesson.select_examples(count))
    if as_json:
        print_json(list(map(_serialize_group, groups)))
        return
    rows = [
        (f"-{rule.ending}", rule.article, f"{rule.regular_count} of {rule.noun_count}", *_format_nouns(group))
        for group in groups
        if (rule := group.rule)
    ]
    if rows:
        print_table(("Ending", "Article", "Nouns", "Examples", "Exceptions"), rows, left_aligned_count=5)
    if groups[-1].rule is None:
        print(f"With no rule in this deck: {_join_nouns(groups[-1].examples)}")


def _format_nouns(group: EndingGroup) -> tuple[str, str]:
    return ", ".join(noun.word for noun in group.examples), truncate_table_cell(_join_nouns(group.exceptions))


def _join_nouns(nouns: list[Noun]) -> str:
    return ", ".join(f"{noun.article} {noun.word}" for noun in nouns)


def _serialize_group(group: EndingGroup) -> dict[str, object]:
    rule = group.rule
    return {
        "ending": rule and rule.ending,
        "article": rule and rule.article,
        "regular_count": rule and rule.regular_count,
        "noun_count": rule and rule.noun_count,
        "examples": [noun._asdict() for noun in group.examples],
        "exceptions": [noun._asdict() for noun in group.exceptions],
    }
