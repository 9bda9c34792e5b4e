"""What lets a client in on TCP: tokens and the certificate. Imports nothing heavy."""

import os
import re
import secrets
import ssl
from collections.abc import Mapping
from pathlib import Path

from farpam.client import ask_daemon
from farpam.service.web_options import WebOptions
from farpam_core.errors import FarpamError, OptionError
from farpam_storage.state import State, StateError, replacing

#: A token for each right.
Tokens = Mapping[str, str]
READ, WRITE = "read", "write"

_TOKEN = re.compile(rb"[A-Za-z0-9._~+/=-]{20,500}")


def token_path(state: State, right: str) -> Path:
    return state.folder / f"{right}.token"


def load_tokens(state: State) -> Tokens:
    """The tokens in the state folder. One that is missing is made."""
    check_tokens(state)
    return {right: _load_token(token_path(state, right)) for right in (READ, WRITE)}


def check_tokens(state: State) -> None:
    """Refuses tokens that are malformed or the same, among those that this user can read. It makes none."""
    paths = [token_path(state, right) for right in (READ, WRITE)]
    tokens = [_load_token(path) for path in paths if os.access(path, os.R_OK)]
    if len(set(tokens)) < len(tokens):
        raise StateError(f"the two tokens in {state.folder} are the same: delete one, and a new one is made")


def _load_token(path: Path) -> str:
    if not path.exists():
        with replacing(path) as file:
            file.write(f"{secrets.token_hex(24)}\n".encode())
    token = path.read_bytes().strip()
    if not _TOKEN.fullmatch(token):
        raise StateError(f"{path} is not a token of 20 or more letters and digits: delete it for a new one")
    return token.decode()


def right_of(authorization: str, tokens: Tokens) -> str | None:
    """The right that the value of an Authorization header proves."""
    scheme, _, offered = authorization.partition(" ")
    for right, token in tokens.items():
        if secrets.compare_digest(offered.strip().encode(), token.encode()) and scheme.lower() == "bearer":
            return right
    return None


def tls_context(options: WebOptions) -> ssl.SSLContext | None:
    if options.tls_cert is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    files = " and ".join(repr(path) for path in (options.tls_cert, options.tls_key) if path)
    try:
        # Without a password of some kind, OpenSSL would ask the terminal for that of an encrypted key.
        context.load_cert_chain(options.tls_cert, options.tls_key, password="")
    except ssl.SSLError:
        raise OptionError(
            f"tls_cert and tls_key must be a certificate and its unencrypted key, in PEM: {files} are not"
        ) from None
    except OSError as error:
        raise OptionError(f"tls_cert and tls_key: cannot read {files}: {error.strerror}") from None
    return context


def dashboard_url(state: State) -> str | None:
    """The link that opens the dashboard, or None if no daemon listens on TCP.

    The token is in the fragment, which a browser does not send.
    """
    try:
        url: str | None = ask_daemon(state, "address", {})["url"]
    except FarpamError:
        return None
    return url and f"{url}/#token={_load_token(token_path(state, READ))}"
