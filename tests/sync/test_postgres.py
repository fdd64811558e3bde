"""Connection parameters and errors. Connections go only to the tests' own server."""

import shutil
import ssl
import subprocess
import sys
from contextlib import contextmanager

import pytest

from flashmt.errors import FlashmtError

postgres_module = pytest.importorskip("flashmt.sync.postgres", exc_type=FlashmtError)
AuthenticationError = postgres_module.AuthenticationError
PostgresEndpoint = postgres_module.PostgresEndpoint

AUTHENTICATING_MODES = [("require", "require"), ("verify-full", None)]

MISSING_PSYCOPG_SCRIPT = """
import importlib, sys
sys.modules["psycopg"] = None
import flashmt

def print_error(function, argument):
    try:
        function(argument)
    except flashmt.FlashmtError as error:
        print(error)

with flashmt.open() as collection:
    learner = collection.learner()
    assert learner.sync.run(sys.argv[1])[0].error is None
    classes = learner.classes
    assert classes.list_taught_names() == []
    for function in (learner.sync.run, classes.join, classes.fetch_privacy_notice, classes.set_up):
        print_error(function, "postgresql://127.0.0.1/cards")
for name in ("sync.postgres_store", "classroom.hub", "classroom.members", "classroom.teacher"):
    print_error(importlib.import_module, f"flashmt.{name}")
"""


@pytest.fixture(autouse=True)
def clean_libpq_environment(monkeypatch, tmp_path):
    for name in ("PGHOST", "PGHOSTADDR", "PGSERVICE", "PGSSLMODE", "PGSSLROOTCERT", "SSL_CERT_FILE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def non_local_server(postgres, monkeypatch):
    """The tests' loopback server, which flashmt treats as another host."""
    monkeypatch.setattr(postgres_module, "is_local_host", lambda host: False)
    return postgres


def check_connection(url):
    """Connect to `url`, and return whether the connection used TLS."""
    with PostgresEndpoint.from_url(url).open_connection() as connection:
        return connection.pgconn.ssl_in_use


@pytest.mark.parametrize(
    ("url_suffix", "environment", "expected_modes"),
    [
        ("db.example.org/c", {}, AUTHENTICATING_MODES),
        ("192.0.2.1/c", {}, AUTHENTICATING_MODES),
        ("localhost,db.example.org/c", {}, AUTHENTICATING_MODES),
        ("localhost/c?hostaddr=192.0.2.1", {}, AUTHENTICATING_MODES),
        ("/c?service=school", {}, AUTHENTICATING_MODES),
        ("/c", {"PGHOST": "db.example.org"}, AUTHENTICATING_MODES),
        ("db.example.org/c", {"PGSSLMODE": "disable"}, AUTHENTICATING_MODES),
        ("db.example.org/c?sslmode=require", {}, AUTHENTICATING_MODES),
        ("db.example.org/c?sslmode=prefer", {}, AUTHENTICATING_MODES),
        ("db.example.org/c?channel_binding=disable", {}, [("verify-full", "disable")]),
        ("db.example.org/c", {"PGSSLMODE": "verify-full"}, [("verify-full", None)]),
        ("db.example.org/c?sslrootcert=system", {}, [("verify-full", None)]),
        ("db.example.org/c?sslmode=disable", {}, [("disable", None)]),
        ("localhost/c", {}, [(None, None)]),
        ("[::1]/c", {}, [(None, None)]),
        ("/c", {}, [(None, None)]),
    ],
)
def test_connection_attempts_authenticate_non_local_host(
    url_suffix, environment, expected_modes, monkeypatch
):
    """The parameters are only built: nothing connects to these hosts."""
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    endpoint = PostgresEndpoint.from_url(f"postgresql://ana:s%40cret@{url_suffix}")
    attempts = endpoint.list_connection_attempts()
    assert [
        (attempt.get("sslmode"), attempt.get("channel_binding")) for attempt in attempts
    ] == expected_modes
    assert attempts[0]["password"] == "s@cret"
    assert "cret" not in f"{endpoint!r} {endpoint.label} {endpoint.address}"


def test_connection_attempts_use_certifi_when_system_has_no_root_file(monkeypatch, tmp_path):
    certifi = pytest.importorskip("certifi")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    [attempt] = PostgresEndpoint.from_url("postgresql:///c?sslrootcert=system").list_connection_attempts()
    assert attempt["sslrootcert"] == certifi.where()


def test_open_connection_fails_when_non_local_host_has_no_tls(non_local_server):
    with pytest.raises(FlashmtError, match="offers no TLS"):
        check_connection(non_local_server.create_database())


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_open_connection_uses_and_verifies_tls_for_non_local_host(non_local_server):
    url = non_local_server.build_url("admin", non_local_server.password, "postgres")
    with non_local_server.enable_tls() as certificate_path:
        verifying_url = f"{url}?sslmode=verify-full&sslrootcert={certificate_path}"
        assert check_connection(url)
        assert check_connection(verifying_url)
        with pytest.raises(FlashmtError, match="does not match"):
            check_connection(f"{verifying_url}&host=localhost&hostaddr=127.0.0.1")


@contextmanager
def use_authentication_method(server, method):
    """Make the server ask the owners of test databases for their password by `method`."""
    path = server.log_path.with_name("data") / "pg_hba.conf"
    original_rules = path.read_text()
    path.write_text(f"host sameuser all 127.0.0.1/32 {method}\n{original_rules}")
    try:
        yield  # `enable_tls` reloads the file.
    finally:
        path.write_text(original_rules)
        server.execute_as_superuser("SELECT pg_reload_conf()")


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
@pytest.mark.parametrize("method", ["password", "trust"])
def test_open_connection_requires_verified_certificate_without_channel_binding(postgres, method, monkeypatch):
    url = postgres.create_database()
    monkeypatch.setattr(postgres_module, "is_local_host", lambda host: False)
    with use_authentication_method(postgres, method), postgres.enable_tls() as certificate_path:
        for query in ("", "?sslmode=require", "?sslrootcert=system"):
            with pytest.raises(
                FlashmtError, match=r"could not be authenticated \(.*certificate verify failed"
            ):
                check_connection(url + query)
        assert check_connection(f"{url}?sslrootcert={certificate_path}")
        # Only Python reads this patch, so libpq must get the file by name.
        verify_paths = ssl.get_default_verify_paths()._replace(cafile=str(certificate_path))
        monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: verify_paths)
        assert check_connection(url)
        assert check_connection(f"{url}?sslrootcert=system")


def test_open_connection_raises_authentication_error_for_wrong_password(postgres):
    with pytest.raises(AuthenticationError, match="password authentication failed"):
        check_connection(postgres.build_url("admin", "misspelt", "postgres"))


def test_open_connection_raises_plain_error_for_missing_database(postgres):
    with pytest.raises(FlashmtError, match="does not exist") as error_info:
        check_connection(postgres.build_url("admin", postgres.password, "missing"))
    assert not isinstance(error_info.value, AuthenticationError)


def test_open_connection_reports_invalid_host_name(monkeypatch):
    # The mock runs only the first step of a lookup, which rejects the name.
    monkeypatch.setattr("socket.getaddrinfo", lambda host, *_, **__: host.encode("idna"))
    with pytest.raises(FlashmtError, match="host name is not valid"):
        check_connection("postgresql://a..b/c")


@pytest.mark.slow
def test_errors_name_postgres_extra_when_psycopg_is_missing(tmp_path):
    command = [sys.executable, "-c", MISSING_PSYCOPG_SCRIPT, tmp_path / "target"]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert process.stderr == ""
    assert process.stdout.count("“postgres” extra") == 8
