"""PostgreSQL connections: URL parsing, connection attempts and error translation.

psycopg is an optional dependency, and importing this module without it raises a `FlashmtError` that names the
extra. Other modules therefore import psycopg lazily, and import this module only when a URL is in use.
"""

import ipaddress
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from flashmt.errors import FlashmtError
from flashmt.sync.tls import list_tls_attempts

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict, make_conninfo
except ImportError as error:
    raise FlashmtError(
        "PostgreSQL needs flashmt's “postgres” extra. Add it with: pip install 'psycopg[binary]'"
    ) from error

type PostgresConnection = psycopg.Connection[tuple[Any, ...]]

_SECRET_PARAMETER_NAMES = (
    "password",
    "sslpassword",
    "scram_client_key",
    "scram_server_key",
    "oauth_client_secret",
)
_DEFAULT_CONNECTION_PARAMETERS = frozendict(
    application_name="flashmt",
    client_encoding="UTF8",
    connect_timeout="10",
    # A lost network ends a sync within a minute or two, not after the system's default of two hours.
    keepalives_idle="20",
    keepalives_interval="10",
    keepalives_count="4",
)
# libpq ends the password at the first @ or /, and would quote the rest of it in errors as a host or database.
_POSTGRES_URL_PATTERN = re.compile(r"postgres(ql)?://([^@/]*@)?[^@]*")
# libpq reports no SQLSTATE for a failed connection attempt, so only its message gives the cause.
_AUTHENTICATION_FAILURE_PATTERN = re.compile("authentication failed|no password|log in")
_UNVERIFIED_SERVER_PATTERN = re.compile("certificate verify failed|(server|root) certificate|channel binding")


class AuthenticationError(FlashmtError):
    """The server rejected the role or its password, or required a password that was not given."""


@dataclass(frozen=True)
class PostgresEndpoint:
    """The parameters for connecting to one database as one role."""

    address: str
    """A libpq connection string without the secret parameters."""
    secrets: dict[str, str] = field(repr=False)
    """The secret parameters, such as `password`."""

    @classmethod
    def from_url(cls, url: str) -> PostgresEndpoint:
        """Parse a postgresql:// URL, ignoring surrounding whitespace, quotes and angle brackets."""
        try:
            parameters = _parse_url_parameters(url.strip().strip("<>'\""))
        except ValueError, psycopg.Error:
            # The URL and the original error are omitted, because both contain the password.
            raise FlashmtError(
                "That is not a URL like postgresql://USER:PASSWORD@HOST/DATABASE. "
                "In a password, write @ as %40, / as %2F and % as %25."
            ) from None
        secrets = {name: parameters.pop(name) for name in _SECRET_PARAMETER_NAMES if name in parameters}
        return cls(make_conninfo("", **parameters), secrets)

    @property
    def explicit_parameters(self) -> dict[str, str]:
        """The parameters of `address`."""
        return {name: str(value) for name, value in conninfo_to_dict(self.address).items()}

    @property
    def label(self) -> str:
        """The URL without its password and query, for display."""
        parameters = self.explicit_parameters
        user = f"{parameters['user']}@" if "user" in parameters else ""
        host = format_url_host(parameters.get("host", ""))
        port = f":{parameters['port']}" if "port" in parameters else ""
        return f"postgresql://{user}{host}{port}/{parameters.get('dbname', '')}"

    @property
    def is_local(self) -> bool:
        """Whether every host that libpq may choose is on this machine."""
        parameters = self.explicit_parameters
        host_lists = [
            parameters.get(name) or os.environ.get(f"PG{name.upper()}", "") for name in ("host", "hostaddr")
        ]
        uses_service_file = "service" in parameters or "PGSERVICE" in os.environ
        return not uses_service_file and all(map(is_local_host, ",".join(host_lists).split(",")))

    def list_connection_attempts(self) -> list[dict[str, str]]:
        """Return all libpq parameters of each attempt. See `list_tls_attempts` for the TLS policy."""
        parameters = self.explicit_parameters
        return [
            {**_DEFAULT_CONNECTION_PARAMETERS, **parameters, **tls_parameters, **self.secrets}
            for tls_parameters in list_tls_attempts(parameters, is_local=self.is_local)
        ]

    @contextmanager
    def open_connection(self) -> Iterator[PostgresConnection]:
        """Connect in autocommit mode, and close the connection on exit.

        Raises:
            AuthenticationError: The server rejected the credentials.
            FlashmtError: The connection failed for another reason, or a statement in the block failed.
        """
        connection = self._connect()
        try:
            with closing(connection):
                yield connection
        except psycopg.Error as error:
            raise FlashmtError(f"{self.label}: {_get_primary_message(error)}.") from None

    def _connect(self) -> PostgresConnection:
        """Try the next attempt only if the server does not support channel binding."""
        attempts = self.list_connection_attempts()
        while True:
            parameters = attempts.pop(0)
            try:
                return psycopg.connect(make_conninfo("", **parameters), autocommit=True)
            except psycopg.Error as error:
                if not attempts or "channel binding" not in str(error):
                    raise _translate_connection_error(error, self.label) from None
            except UnicodeError:  # psycopg resolves the host itself, and does not wrap this error.
                raise FlashmtError(f"Cannot connect to {self.label}: the host name is not valid.") from None


def is_local_host(host: str) -> bool:
    """Return whether `host` is a Unix socket or a loopback address, so that traffic stays on this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in ("", "localhost") or host.startswith(("/", "@"))


def format_url_host(host: str) -> str:
    """Format `host` for a URL: an IPv6 address in brackets, anything else percent-encoded."""
    return f"[{host}]" if ":" in host else quote(host, safe=",")


def has_postgres_table(connection: PostgresConnection, schema: str, table_name: str) -> bool:
    """Return whether `schema` contains the table `table_name`."""
    query = "SELECT 1 FROM pg_catalog.pg_tables WHERE schemaname = %s AND tablename = %s"
    return connection.execute(query, (schema, table_name)).fetchone() is not None


def _parse_url_parameters(url: str) -> dict[str, str]:
    if not _POSTGRES_URL_PATTERN.fullmatch(url):
        raise ValueError("malformed URL")
    parameters = {name: str(value) for name, value in sorted(conninfo_to_dict(url).items())}
    if not re.fullmatch(r"[\d,]*", parameters.get("port", "")):
        raise ValueError("non-numeric port")
    return parameters


def _get_primary_message(error: psycopg.Error) -> str:
    return (error.diag.message_primary or str(error)).strip().partition("\n")[0].rstrip(".")


def _translate_connection_error(error: psycopg.Error, label: str) -> FlashmtError:
    cause = re.split(r"(?<!verify )failed: (?:FATAL: +)?", _get_primary_message(error))[-1]
    if "SSL was required" in cause:
        return FlashmtError(
            f"Cannot connect to {label}: the server offers no TLS, so the password was not sent. Turn on ssl "
            "there or, on a network that you trust, add ?sslmode=disable to the URL."
        )
    if _UNVERIFIED_SERVER_PATTERN.search(cause):
        return FlashmtError(
            f"Cannot connect to {label}: the server could not be authenticated ({cause}), so the password "
            "was not sent. Add sslmode=verify-full&sslrootcert=FILE to the URL's query, with the certificate "
            "of the server or its authority. Or use scram-sha-256 in the server's pg_hba.conf, set the "
            "password again, and omit sslmode and sslrootcert."
        )
    error_class = AuthenticationError if _AUTHENTICATION_FAILURE_PATTERN.search(cause) else FlashmtError
    return error_class(f"Cannot connect to {label}: {cause}.")
