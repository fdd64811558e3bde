"""The libpq parameters that authenticate a non-local PostgreSQL server before it can receive a password."""

import os
import ssl
from collections.abc import Mapping
from pathlib import Path

_SYSTEM_ROOT_CERTIFICATES = "system"


def list_tls_attempts(parameters: Mapping[str, str], *, is_local: bool) -> list[dict[str, str]]:
    """Return the TLS parameters of each connection attempt, in order. They override `parameters`.

    A non-local server must support SCRAM with channel binding, which proves that it knows the role's
    verifier, or else have a certificate that can be verified. Only `sslmode=disable` in the URL waives that.
    `sslmode=require` does not, because the URLs of hosted servers usually contain it.

    Args:
        parameters: The parameters of the URL.
        is_local: Whether every host is a Unix socket or a loopback address.
    """
    root_certificates = parameters.get("sslrootcert") or os.environ.get("PGSSLROOTCERT")
    mode = parameters.get("sslmode") or os.environ.get("PGSSLMODE", "")
    if parameters.get("sslmode") == "disable":
        return [{}]
    if root_certificates == _SYSTEM_ROOT_CERTIFICATES:
        return [_build_system_verification()]
    if mode.startswith("verify") or is_local:
        return [{"sslmode": mode} if mode else {}]
    has_own_roots = root_certificates or _get_default_root_certificate_path().exists()
    verification = {"sslmode": "verify-full"} if has_own_roots else _build_system_verification()
    if parameters.get("channel_binding") == "disable":
        return [verification]
    channel_binding = {"sslmode": "require", "channel_binding": "require"}
    return [channel_binding, verification]


def _build_system_verification() -> dict[str, str]:
    """Name a file, since the OpenSSL in psycopg's wheel looks for `system` in its build directory."""
    return {"sslmode": "verify-full", "sslrootcert": _find_system_root_certificates()}


def _find_system_root_certificates() -> str:
    if path := ssl.get_default_verify_paths().cafile:
        return path
    try:  # Windows has no such file, and neither has python.org's build for macOS.
        import certifi
    except ImportError:
        return _SYSTEM_ROOT_CERTIFICATES
    return certifi.where()


def _get_default_root_certificate_path() -> Path:
    """Return the file that libpq reads if `sslrootcert` is not set."""
    if os.name == "nt":
        return Path(os.environ.get("APPDATA", ""), "postgresql", "root.crt")
    return Path("~/.postgresql/root.crt").expanduser()
