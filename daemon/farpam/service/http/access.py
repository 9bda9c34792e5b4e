"""What lets a client in on TCP: the tokens and the TLS certificate. Imports nothing heavy."""

import os
import re
import secrets
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, get_args

from farpam.client import ask_daemon
from farpam.service.certificates import load_certificate
from farpam.service.web_options import WebOptions
from farpam_core.errors import FarpamError
from farpam_storage.state import State, StateError, replacing

#: What a token allows. Neither includes the other.
Right = Literal["read", "write"]
#: The token of each right.
Tokens = Mapping[Right, str]

_RIGHTS: tuple[Right, ...] = get_args(Right)
_VALID_TOKEN = re.compile(rb"[A-Za-z0-9._~+/=-]{20,500}")
_RANDOM_BYTES = 24


def load_tokens(state: State) -> Tokens:
    """The tokens in the state folder. One that is missing is made."""
    check_tokens(state)
    return {right: _load_or_make_token(_token_path(state, right)) for right in _RIGHTS}


def check_tokens(state: State) -> None:
    """Refuses tokens that are malformed or the same, among those that this user can read. It makes none."""
    paths = [_token_path(state, right) for right in _RIGHTS]
    tokens = [_load_or_make_token(path) for path in paths if os.access(path, os.R_OK)]
    if len(set(tokens)) < len(tokens):
        raise StateError(
            "the two tokens in {folder} are the same",
            "delete one, and a new one is made",
            folder=state.folder,
        )


def right_of(authorization: str, tokens: Tokens) -> Right | None:
    """The right that the value of an Authorization header proves."""
    scheme, _, offered = authorization.partition(" ")
    if scheme.lower() != "bearer":
        return None
    for right, token in tokens.items():
        if secrets.compare_digest(offered.strip().encode(), token.encode()):
            return right
    return None


def tls_context(options: WebOptions) -> ssl.SSLContext | None:
    """The server's side of TLS, or None if no certificate is configured."""
    if options.tls_cert is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    load_certificate(context, options.tls_cert, options.tls_key, ("tls_cert", "tls_key"))
    return context


def dashboard_url(state: State) -> str | None:
    """The link that opens the dashboard, or None if no daemon listens on TCP.

    The token is in the fragment, which a browser does not send.
    """
    try:
        url = ask_daemon(state, "address", {})["url"]
    except FarpamError:
        return None
    if url is None:
        return None
    token = _load_or_make_token(_token_path(state, "read"))
    return f"{url}/#token={token}"


def _token_path(state: State, right: Right) -> Path:
    return state.folder / f"{right}.token"


def _load_or_make_token(path: Path) -> str:
    if not path.exists():
        with replacing(path) as file:
            file.write(f"{secrets.token_hex(_RANDOM_BYTES)}\n".encode())
    token = path.read_bytes().strip()
    if not _VALID_TOKEN.fullmatch(token):
        raise StateError(
            "{path} is not a token of 20 or more letters and digits", "delete it for a new one", path=path
        )
    return token.decode()
