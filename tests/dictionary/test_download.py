import pytest

from flashmt.errors import FlashmtError
from tests.support.dictionaries import serialize_database, serve_wikdict


@pytest.fixture
def server(monkeypatch):
    with serve_wikdict(monkeypatch) as server:
        yield server


def test_download_installs_pair_with_credit_and_reports_progress(library, look_up, server):
    fractions = []

    info = library.download("es", "en", lambda step, fraction: fractions.append(fraction))

    assert server.requested_names == ["es-en.sqlite3", "es.sqlite3"]
    assert "CC BY-SA" in info.credit
    assert look_up("bancos")[0].gender == "masculine"
    assert fractions == sorted(fractions)
    assert [path.name for path in library.directory.iterdir()] == ["wikdict-es-en.sqlite"]


def test_download_reads_simple_table_alone_if_server_has_nothing_else(library, look_up, server):
    script = """CREATE TABLE simple_translation (written_rep, trans_list, rel_importance);
        INSERT INTO simple_translation VALUES ('casa', 'house | home', 1)"""
    server.files = {"es-en.sqlite3": serialize_database(script)}

    info = library.download("es", "en")

    assert not info.has_genders
    assert look_up("casa")[0].senses[0].glosses == ("house", "home")


@pytest.mark.parametrize(
    ("transform", "declared_length", "message"),
    [
        (lambda data: 404, None, "no dictionary es-en"),
        (lambda data: 503, None, "HTTP 503"),
        (lambda data: b"<html>Sign in to the network</html>", None, "other than an SQLite database"),
        (lambda data: b"", None, "other than an SQLite database"),
        (lambda data: data, 10**6, "connection closed after"),
        (lambda data: data, 10**10, "larger than the limit"),
        (lambda data: data[:-4096], None, "damaged"),
        (lambda data: data[:4096] + bytes(len(data) - 4096), None, "damaged"),
        (
            lambda data: serialize_database("CREATE VIEW translation AS SELECT 1"),
            None,
            "no table of translations",
        ),
    ],
)
def test_download_keeps_previous_dictionary_if_response_is_broken(
    library, server, transform, declared_length, message
):
    library.download("es", "en")
    [index_path] = library.directory.iterdir()
    index_data = index_path.read_bytes()
    server.files["es-en.sqlite3"] = transform(server.files["es-en.sqlite3"])
    server.declared_lengths = {"es-en.sqlite3": declared_length} if declared_length else {}

    with pytest.raises(FlashmtError, match=message):
        library.download("es", "en")

    assert [path.read_bytes() for path in library.directory.iterdir()] == [index_data]


def test_download_leaves_no_file_if_cancelled(library, server):
    def cancel(step, fraction):
        if fraction > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        library.download("es", "en", cancel)

    assert list(library.directory.iterdir()) == []


def test_look_up_makes_no_request_if_dictionary_is_missing(collection, server):
    with pytest.raises(FlashmtError, match="flashmt dictionary add es-en"):
        collection.dictionaries.look_up("casa", "es")

    assert server.requested_names == []
