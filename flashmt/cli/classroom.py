"""The `flashmt class` command group."""

import sys
from datetime import date
from typing import Annotated

import typer

from flashmt.cli.class_reports import (
    ClassOption,
    open_classroom,
    run_class_lesson_command,
    run_class_report_command,
)
from flashmt.cli.common import (
    JsonOption,
    LearnerOption,
    open_collection_and_learner,
    print_json,
    show_progress_bar,
)
from flashmt.cli.serializers import serialize_invitation, serialize_pooled_fit
from flashmt.cli.sync import print_sync_results
from flashmt.errors import FlashmtError

class_app = typer.Typer(rich_markup_mode=None, no_args_is_help=True, help="Join a class, or teach one.")


def _read_secret(argument: str | None, prompt: str) -> str:
    """Return `argument`, or if it is None, read the value from a hidden prompt or standard input.

    Unlike an argument, such input stays out of the shell history and the process list.
    """
    if argument is not None:
        return argument
    return str(typer.prompt(prompt, hide_input=True)) if sys.stdin.isatty() else sys.stdin.readline()


@class_app.command("join")
def run_class_join_command(
    context: typer.Context,
    invitation: Annotated[str | None, typer.Argument(help="Asked for if left out.")] = None,
    skip_confirmation: Annotated[
        bool, typer.Option("--yes", "-y", help="Do not ask before joining.")
    ] = False,
    learner_name: LearnerOption = None,
) -> None:
    """Join a class, and get its decks."""
    invitation = _read_secret(invitation, "Invitation")
    with open_collection_and_learner(context, learner_name) as (_, learner):
        print(learner.classes.fetch_privacy_notice(invitation), flush=True)
        if sys.stdin.isatty() and not skip_confirmation:
            typer.confirm("Join?", default=True, abort=True)
        with show_progress_bar() as report:
            result = learner.classes.join(invitation, report)
    print_sync_results([result])


@class_app.command("leave")
def run_class_leave_command(
    context: typer.Context, class_name: ClassOption = None, learner_name: LearnerOption = None
) -> None:
    """Stop syncing with a class. You keep its decks and your progress."""
    with open_collection_and_learner(context, learner_name) as (_, learner):
        print(f"Left “{learner.classes.leave(class_name)}”. Its decks and your progress stay here.")


@class_app.command("setup")
def run_class_setup_command(
    context: typer.Context,
    url: Annotated[str | None, typer.Argument(help="postgresql://... Asked for if left out.")] = None,
    class_name: Annotated[
        str | None, typer.Option("--name", help="The class's. Default: the database's.")
    ] = None,
    learner_name: LearnerOption = None,
) -> None:
    """Make a class hub of an empty PostgreSQL database. On one that you made, only connects to it."""
    with open_collection_and_learner(context, learner_name) as (_, learner):
        classroom = learner.classes.set_up(_read_secret(url, "URL"), class_name)
    print(f"“{classroom.name}” is ready. Next: `flashmt class publish DECK` and `flashmt class invite NAME`.")


@class_app.command("invite")
def run_class_invite_command(
    context: typer.Context,
    names: Annotated[list[str], typer.Argument(metavar="NAME...")],
    host: Annotated[
        str | None, typer.Option("--host", metavar="HOST[:PORT]", help="The server, as learners reach it.")
    ] = None,
    reissue: Annotated[bool, typer.Option("--again", help="Replace a lost invitation.")] = False,
    as_json: JsonOption = False,
    class_name: ClassOption = None,
    learner_name: LearnerOption = None,
) -> None:
    """Make an invitation for each learner. It holds their password, and is shown only now."""
    with open_classroom(context, learner_name, class_name) as classroom:
        invitations = classroom.invite(names, host, reissue)
        is_local_only = host is None and classroom.is_local
    if as_json:
        print_json([serialize_invitation(invitation) for invitation in invitations])
    else:
        print("Give each learner their own invitation, privately. It is not shown again.")
        print("They run `flashmt class join`, and paste it when asked.")
        for invitation in invitations:
            print(f"\n{invitation.name}:\n  {invitation.url}")
    if is_local_only:
        print("\nThese work only on this computer. For others, add --again --host HOST.", file=sys.stderr)


@class_app.command("remove")
def run_class_remove_command(
    context: typer.Context,
    member: Annotated[str, typer.Argument(metavar="NAME")],
    class_name: ClassOption = None,
    learner_name: LearnerOption = None,
) -> None:
    """Remove a learner and their answers from the hub. Their own computer keeps everything."""
    with open_classroom(context, learner_name, class_name) as classroom:
        classroom.remove(member)
    print(f"Removed “{member}”.")


@class_app.command("members")
def run_class_members_command(
    context: typer.Context,
    as_json: JsonOption = False,
    class_name: ClassOption = None,
    learner_name: LearnerOption = None,
) -> None:
    """List the learners who are invited."""
    with open_classroom(context, learner_name, class_name) as classroom:
        names = classroom.members()
    if as_json:
        print_json(names)
    else:
        print("\n".join(names) or "Nobody is invited yet.")


@class_app.command("publish")
def run_class_publish_command(
    context: typer.Context,
    deck: str,
    exam: Annotated[str | None, typer.Option("--exam", metavar="YYYY-MM-DD", help="The exam's date.")] = None,
    no_exam: Annotated[bool, typer.Option("--no-exam", help="Cancel its exam.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Give up corrections that this computer lacks.")
    ] = False,
    class_name: ClassOption = None,
    learner_name: LearnerOption = None,
) -> None:
    """Publish a deck, or change its exam date. `flashmt sync` sends later corrections."""
    if no_exam and exam is not None:
        raise FlashmtError("Give --exam or --no-exam, not both.")
    try:
        exam_date = None if exam is None else date.fromisoformat(exam)
    except ValueError:
        raise FlashmtError(f"--exam “{exam}” is not a date. Use YYYY-MM-DD, such as 2030-06-15.") from None
    with open_classroom(context, learner_name, class_name) as classroom, show_progress_bar() as report:
        result = classroom.publish(deck, exam_date, report, overwrite=overwrite)
        if no_exam:
            classroom.cancel_exam(deck)
    exam_text = " without an exam" if no_exam else ""
    if exam_date:
        exam_text = f" with an exam on {exam_date}"
    print(f"Published “{deck}”{exam_text}. Learners get it when they sync.", *result.notices, sep="\n  ")


@class_app.command("withdraw")
def run_class_withdraw_command(
    context: typer.Context, deck: str, class_name: ClassOption = None, learner_name: LearnerOption = None
) -> None:
    """Take a published deck back from the learners."""
    with open_classroom(context, learner_name, class_name) as classroom:
        classroom.withdraw(deck)
    print(f"Withdrew “{deck}”. Publishing it again brings it back with everybody's progress.")


@class_app.command("fit")
def run_class_fit_command(
    context: typer.Context,
    as_json: JsonOption = False,
    class_name: ClassOption = None,
    learner_name: LearnerOption = None,
) -> None:
    """Fit the model to the whole class's answers. Learners get the result when they sync."""
    with open_classroom(context, learner_name, class_name) as classroom, show_progress_bar() as report:
        fit = classroom.fit(report)
    if as_json:
        print_json(serialize_pooled_fit(fit))
    else:
        print(
            f"Fitted {fit.answer_count:,} answers. Learners: {fit.learner_count:,}. "
            f"Cards: {fit.tested_card_count:,}."
        )


class_app.command("report")(run_class_report_command)
class_app.command("lesson")(run_class_lesson_command)
