"""The `flashmt sync` command."""

import sys
from collections.abc import Sequence
from copy import replace
from typing import Annotated

import typer

from flashmt.cli.common import (
    JsonOption,
    LearnerOption,
    open_collection_and_learner,
    print_json,
    print_table,
    show_progress_bar,
)
from flashmt.cli.serializers import serialize_sync_result
from flashmt.errors import FlashmtError
lazy from flashmt.study.sync import LearnerSync
lazy from flashmt.sync.remotes import ANKI_ROLE, PERSONAL_ROLE
lazy from flashmt.sync.results import SyncResult


def run_sync_command(
    context: typer.Context,
    target: Annotated[
        str | None,
        typer.Argument(metavar="[TARGET]", help="A folder or a postgresql:// URL. It is remembered."),
    ] = None,
    anki_profile: Annotated[
        str | None,
        typer.Option(
            "--anki", metavar="PATH", help="An Anki profile or its collection.anki2. It is remembered."
        ),
    ] = None,
    skip_confirmation: Annotated[
        bool, typer.Option("--yes", "-y", help="Confirm a first sync with Anki, and deletions in Anki.")
    ] = False,
    remote_learner_name: Annotated[
        str | None, typer.Option("--as", metavar="NAME", help="Your learner name on your other computers.")
    ] = None,
    list_only: Annotated[bool, typer.Option("--list", help="Only list what is synced.")] = False,
    forget: Annotated[
        bool,
        typer.Option("--forget", help="Stop syncing with the personal target, or with the --anki profile."),
    ] = False,
    as_json: JsonOption = False,
    learner_name: LearnerOption = None,
) -> None:
    """Merge with your other computers, your classes and Anki.

    \b
    Examples:
      flashmt sync /media/stick/cards
      flashmt sync postgresql://ana@db.example.org/cards
      flashmt sync --anki ~/.local/share/Anki2/"User 1"
      flashmt sync
    """
    if (list_only or forget) and target is not None:
        raise FlashmtError("--list and --forget take no TARGET argument.")
    if anki_profile is not None and (list_only or target is not None or remote_learner_name is not None):
        raise FlashmtError("--anki cannot be combined with TARGET, --as or --list.")
    with open_collection_and_learner(context, learner_name) as (collection, learner):
        if forget:
            roles = {remote.role for remote in learner.sync.links()}
            is_anki = anki_profile is not None or (ANKI_ROLE in roles and PERSONAL_ROLE not in roles)
            label = learner.sync.forget_anki_profile() if is_anki else learner.sync.forget_personal_target()
            print(f"No longer syncing with {label}.")
        elif list_only:
            remotes = learner.sync.links()
            if as_json:
                print_json([{"target": remote.label, "role": remote.role} for remote in remotes])
            else:
                rows = ((remote.label, remote.role) for remote in remotes)
                print_table(("Target", "Role"), rows, left_aligned_count=2)
        else:
            with show_progress_bar() as report:
                if anki_profile is None:
                    results = learner.sync.run(
                        target, report, name=remote_learner_name, confirm=skip_confirmation
                    )
                else:
                    results = [learner.sync.run_anki(anki_profile, report, confirm=skip_confirmation)]
            if sys.stdin.isatty() and sys.stderr.isatty() and not as_json:
                results = [
                    _prompt_for_confirmations(learner.sync, anki_profile, result) for result in results
                ]
            if any(result.received.events for result in results):
                collection.fits.start_if_due()
            print_sync_results(results, as_json)


def _prompt_for_confirmations(sync: LearnerSync, anki_profile: str | None, result: SyncResult) -> SyncResult:
    """Sync with Anki again while the user accepts the result's confirmation. Return the combined result."""
    while confirmation := result.confirmation:
        question = "Delete them in Anki?" if confirmation.deleted_card_ids else "Sync?"
        if not typer.confirm(f"{confirmation.description}\n{question}", err=True):
            if not confirmation.deleted_card_ids:
                raise typer.Abort
            return replace(result, confirmation=None)
        with show_progress_bar() as report:
            result = result.combine_with(sync.run_anki(anki_profile, report, confirm=confirmation))
    return result


def print_sync_results(results: Sequence[SyncResult], as_json: bool = False) -> None:
    """Print `results`, and exit with status 1 if any has an error or is an unconfirmed first sync."""
    results = [_explain_confirmation(result) for result in results]
    if as_json:
        print_json([serialize_sync_result(result) for result in results])
    for result in results:
        if not as_json:
            print(result.summary, *result.notices, sep="\n  ", flush=True)
        if result.error:
            print(f"flashmt: {result.error}", file=sys.stderr)
    if any(result.error for result in results):
        raise typer.Exit(1)


def _explain_confirmation(result: SyncResult) -> SyncResult:
    """Return `result` with its confirmation as a notice, and with an error if nothing was synced."""
    if not (confirmation := result.confirmation):
        return result
    notices = [*result.notices, *confirmation.description.splitlines()]
    if confirmation.deleted_card_ids:
        return replace(result, notices=[*notices, "To delete them in Anki, sync again with --yes."])
    return replace(result, notices=notices, error="Nothing was changed. To confirm, sync again with --yes.")
