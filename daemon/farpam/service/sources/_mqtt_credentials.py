"""Reads the files that an MQTT source needs to connect. An error is an OptionError, and quotes no secret."""

import ssl
from pathlib import Path

from farpam.service.certificates import load_certificate
from farpam.service.sources._mqtt_options import LONGEST_STRING, MqttOptions
from farpam_core.errors import OptionError
from farpam_core.messages import Message


def read_password(options: MqttOptions) -> str | None:
    """The text of `password_file`, without the end of its line."""
    path = options.password_file
    if path is None:
        return None
    try:
        with Path(path).open("rb") as file:
            content = file.read(LONGEST_STRING + 1)
        password = content.decode().rstrip("\r\n")
    except OSError as error:
        raise _unreadable("password_file", path, error) from None
    except UnicodeDecodeError:
        password = ""
    if not password or "\n" in password or len(content) > LONGEST_STRING:
        raise OptionError("`password_file`: {path!r} must hold the password as one line of text", path=path)
    return password


def tls_context(options: MqttOptions) -> ssl.SSLContext | None:
    """The client's side of TLS, which checks the broker's certificate and name. None without TLS."""
    if not options.address.has_tls:
        return None
    try:
        context = ssl.create_default_context(cafile=options.ca_file)
    except ssl.SSLError:
        raise OptionError("`ca_file`: {path!r} holds no certificate in PEM", path=options.ca_file) from None
    except OSError as error:
        raise _unreadable("ca_file", options.ca_file, error) from None
    if options.client_cert:
        load_certificate(context, options.client_cert, options.client_key, ("client_cert", "client_key"))
    return context


def _unreadable(name: str, path: str | None, error: OSError) -> OptionError:
    why = Message.verbatim(error.strerror)
    return OptionError("`{name}`: cannot read {path!r}: {why}", name=name, path=path, why=why)
