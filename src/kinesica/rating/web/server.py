"""Serving a study until it is interrupted."""

import logging
import socket
from collections.abc import Callable
from ipaddress import ip_address

import waitress

from kinesica.base.errors import ArgumentError, InputError
from kinesica.rating.pairwise import PairwiseStudy
from kinesica.rating.web.access import Access
from kinesica.rating.web.app import create_app
from kinesica.rating.web.schedule import Schedule

CONNECTIONS = 500  # a browser holds up to six


def serve(
    study: PairwiseStudy, schedule: Schedule, host: str, port: int, announce: Callable[[str], None]
) -> None:
    """Listen on `host`, hand the page's link to `announce`, and return on Ctrl-C."""
    access = Access(host, study.store.secret)
    with _listen(host, port) as listener:
        server = waitress.create_server(
            create_app(study, schedule, access),
            sockets=[listener],
            connection_limit=CONNECTIONS,
            max_request_body_size=1 << 16,
        )
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # raters may queue briefly
        announce(link(access, listener.getsockname()[1]))
        server.run()


def link(access: Access, port: int) -> str:
    """The page's address. A server that listens on every address goes by the machine's name."""
    host = access.host
    if host != "localhost" and ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://{f'[{host}]' if ':' in host else host}:{port}{access.prefix}/"


def _listen(host: str, port: int) -> socket.socket:
    try:
        address = ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        complaint = f"must be an IP address, such as 127.0.0.1, not {host!r}."
        raise ArgumentError("host", complaint) from None
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    try:
        return socket.create_server((str(address), port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port} ({error}): port=0 picks a free one."
        ) from error
