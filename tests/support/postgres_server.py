"""A temporary PostgreSQL server on the loopback interface, with password authentication for every role."""

import importlib.util
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

lazy import psycopg

_RELOAD_TIMEOUT_SECONDS = 10
_POLL_INTERVAL_SECONDS = 0.05
_INITDB_OPTIONS = "-U admin --pwfile=password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
_CERTIFICATE_COMMAND = (
    "openssl req -x509 -nodes -subj /CN=127.0.0.1 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
)


def _find_binary_directory():
    """Return the directory of `initdb`, preferring the newest Debian package, or None."""
    debian_paths = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3])
    )
    initdb_path = debian_paths[-1] if debian_paths else shutil.which("initdb")
    return initdb_path and Path(initdb_path).resolve().parent


def is_postgres_available():
    """Return whether the server's programs and psycopg are installed."""
    return bool(_find_binary_directory() and importlib.util.find_spec("psycopg"))


@dataclass
class PostgresServer:
    """A running server. `password` is that of its superuser, `admin`."""

    port: int
    password: str
    log_path: Path
    database_names: list = field(default_factory=list)

    def build_url(self, user, password, database):
        """Return the URL of `database` on this server."""
        return f"postgresql://{user}:{password}@127.0.0.1:{self.port}/{database}"

    def execute_as_superuser(self, *statements, database="postgres"):
        """Run each of `statements` in its own transaction."""
        with psycopg.connect(self.build_url("admin", self.password, database), autocommit=True) as connection:
            for statement in statements:
                connection.execute(statement)

    def create_database(self, role_options="CREATEROLE"):
        """Create an empty database with a new owner who is not a superuser. Return the owner's URL."""
        name = f"school_{secrets.token_hex(4)}"
        password = secrets.token_hex(8)
        self.execute_as_superuser(
            f"CREATE ROLE {name} LOGIN {role_options} PASSWORD '{password}'",
            f"CREATE DATABASE {name} OWNER {name}",
        )
        self.database_names.append(name)
        return self.build_url(name, password, name)

    def drop_databases(self):
        """Drop the created databases. Deleting their files is much faster before they are flushed to disk."""
        while self.database_names:
            self.execute_as_superuser(f"DROP DATABASE {self.database_names.pop()} WITH (FORCE)")

    @contextmanager
    def enable_tls(self):
        """Turn TLS on, and yield the path of the server's self-signed certificate for 127.0.0.1."""
        cluster_directory = self.log_path.with_name("data")
        certificate_path = cluster_directory / "server.crt"
        key_path = cluster_directory / "server.key"
        command = [*_CERTIFICATE_COMMAND.split(), "-out", certificate_path, "-keyout", key_path]
        subprocess.run(command, check=True, capture_output=True)
        key_path.chmod(0o600)
        shutil.chown(key_path, cluster_directory.owner())
        self._set_ssl("on")
        try:
            yield certificate_path
        finally:
            self._set_ssl("off")

    def _set_ssl(self, value):
        self.execute_as_superuser(f"ALTER SYSTEM SET ssl = {value}", "SELECT pg_reload_conf()")
        deadline = time.monotonic() + _RELOAD_TIMEOUT_SECONDS
        while not self.log_path.read_text().rpartition('"ssl" changed to "')[2].startswith(value):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the server did not apply ssl = {value} in {_RELOAD_TIMEOUT_SECONDS} s")
            time.sleep(_POLL_INTERVAL_SECONDS)


@contextmanager
def run_postgres_server(durable=False):
    """Start a server, yield its `PostgresServer`, and delete it on exit.

    Unless `durable` is set, as for benchmarks, fsync is off and DDL statements are logged.
    """
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # initdb refuses root.
    with tempfile.TemporaryDirectory() as directory_name, socket.socket() as port_reservation:
        directory = Path(directory_name)
        port_reservation.bind(("127.0.0.1", 0))
        _, port = port_reservation.getsockname()
        server = PostgresServer(port, secrets.token_hex(8), directory / "log")
        (directory / "password").write_text(server.password)
        if user:
            shutil.chown(directory, user)
            shutil.chown(directory / "password", user)

        def run_program(program, *arguments):
            command = [_find_binary_directory() / program, "-D", directory / "data", *arguments]
            subprocess.run(command, user=user, cwd=directory, check=True, capture_output=True)

        run_program("initdb", *_INITDB_OPTIONS.split())
        settings = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        if not durable:
            settings += " -c fsync=off -c log_statement=ddl"
        port_reservation.close()
        try:
            run_program("pg_ctl", "start", "--wait", "-l", server.log_path, "-o", settings)
            yield server
        finally:
            if (directory / "data" / "postmaster.pid").exists():
                run_program("pg_ctl", "stop", "--wait", "-m", "immediate")
