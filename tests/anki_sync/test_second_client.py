"""A second Anki client, which reaches the profile through Anki's own sync server on 127.0.0.1."""

import os
import socket
import subprocess
import sys
import time
from datetime import timedelta

import pytest
from anki.sync_pb2 import SyncAuth, SyncCollectionResponse

from tests.support.anki_sync import AnkiTestProfile, find_anki_card_id, read_local_state

pytestmark = pytest.mark.slow

HOST = "127.0.0.1"
TIMEOUT_SECONDS = 60


@pytest.fixture
def server_url(tmp_path, monkeypatch):
    with socket.create_server((HOST, 0)) as listener:
        port = listener.getsockname()[1]
    monkeypatch.setenv("no_proxy", HOST)
    monkeypatch.setenv("NO_PROXY", HOST)
    settings = {"SYNC_HOST": HOST, "SYNC_PORT": str(port), "SYNC_BASE": str(tmp_path / "server")}
    environment = os.environ | settings | {"SYNC_USER1": "user:password", "RUST_LOG": "error"}
    with subprocess.Popen([sys.executable, "-m", "anki.syncserver"], env=environment) as process:
        try:
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while not is_listening(port):
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.05)
            yield f"http://{HOST}:{port}/"
        finally:
            process.kill()


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex((HOST, port)) == 0


def sync_client(profile, server_url, *, full_upload=None):
    """Sync `profile` normally, or one way if `full_upload` is a Boolean."""
    with profile.open_collection() as collection:
        key = collection.sync_login("user", "password", server_url).hkey
        auth = SyncAuth(hkey=key, endpoint=server_url)
        if full_upload is None:
            assert (
                collection.sync_collection(auth, sync_media=False).required
                == SyncCollectionResponse.NO_CHANGES
            )
        else:
            collection.close_for_full_sync()
            collection.full_upload_or_download(auth=auth, server_usn=None, upload=full_upload)
            collection.reopen(after_full_sync=True)


def test_second_client_exchanges_answers_without_full_sync(
    collection, learner, profile, server_url, run_sync, find_card, tmp_path
):
    phone = AnkiTestProfile(tmp_path / "phone")

    def sync_all():
        sync_client(phone, server_url)
        sync_client(profile, server_url)
        run_sync()
        sync_client(profile, server_url)
        sync_client(phone, server_url)
        assert phone.read_state() == read_local_state(learner)

    for front in ("uno", "dos", "tres"):
        profile.add_note(front, "meaning")
    sync_client(profile, server_url, full_upload=True)
    sync_client(phone, server_url, full_upload=False)
    collection.notes.add("Local", "cuatro", "four")  # with a new deck and a new note type
    sync_all()

    phone.answer_card("dos", 4)  # It reaches the profile only after flashmt's later answers.
    for front in ("uno", "cuatro"):
        learner.answer(find_card(front), 3)
    collection.notes.edit(find_card("dos").note_id, {"Back": "two"})
    collection.notes.delete([find_card("tres").id])
    run_sync()
    sync_all()
    phone.answer_card("uno", 1)
    sync_all()
    assert {front: state["ratings"] for (front, _), state in phone.read_state().items()} == {
        "uno": [3, 1],
        "dos": [4],
        "cuatro": [3],
    }

    # A changed due day must not override what the phone did with the card meanwhile.
    with phone.open_collection() as anki_collection:
        anki_collection.set_user_flag_for_cards(1, [find_anki_card_id(anki_collection, "cuatro")])
        anki_collection.remove_notes(anki_collection.find_notes("dos"))
    learner.set_due([find_card("cuatro").id], find_card("cuatro").due + timedelta(days=5))
    run_sync()
    sync_all()
    assert sorted((card.front, card.flag) for card in learner.cards()) == [("cuatro", 1), ("uno", 0)]
    phone.check_database()
    profile.check_database()
