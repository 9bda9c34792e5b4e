"""Loads the certificate that the daemon shows, as a server or as a client."""

import ssl

from farpam_core.errors import OptionError
from farpam_core.messages import Message


def load_certificate(context: ssl.SSLContext, cert: str, key: str | None, options: tuple[str, str]) -> None:
    """`options` has the names of the two options, for an error."""
    paths = [path for path in (cert, key) if path]
    files = Message.verbatim(" and ".join(map(repr, paths)))
    names = Message("`{cert}` and `{key}`", cert=options[0], key=options[1])
    try:
        # Without a password of some kind, OpenSSL would ask the terminal for that of an encrypted key.
        context.load_cert_chain(cert, key, password="")
    except ssl.SSLError:
        raise OptionError(
            "{names} must be a certificate and its unencrypted key, in PEM: {files} are not",
            names=names,
            files=files,
        ) from None
    except OSError as error:
        raise OptionError(
            "{names}: cannot read {files}: {why}",
            names=names,
            files=files,
            why=Message.verbatim(error.strerror),
        ) from None
