"""Serving a study until it is interrupted."""

import logging
import socket
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address

import waitress

from kinesica.base.errors import ArgumentError, InputError
from kinesica.rating.pairwise import PairwiseStudy
from kinesica.rating.web.access import Access
from kinesica.rating.web.addresses import own_addresses
from kinesica.rating.web.app import create_app
from kinesica.rating.web.schedule import Schedule

CONNECTIONS = 500  # a browser holds up to six

log = logging.getLogger(__name__)


def serve(
    study: PairwiseStudy,
    schedule: Schedule,
    host: str,
    port: int,
    announce: Callable[[list[str]], None],
) -> None:
    """Listen on `host`, hand the page's links to `announce`, and return on Ctrl-C.

    Port 0 is the one on which the study was last served or, failing that, any free one.
    """
    access = Access(host, study.store.secret)
    with _listen(host, port) if port else _resume(host, study.store.recall("port")) as listener:
        port = listener.getsockname()[1]
        study.store.note("port", port)
        server = waitress.create_server(
            create_app(study, schedule, access),
            sockets=[listener],
            connection_limit=CONNECTIONS,
            max_request_body_size=1 << 16,
        )
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # raters may queue briefly
        for shortfall in schedule.shortfalls(study):
            log.warning(shortfall)
        announce(links(access, port))
        server.run()


def links(access: Access, port: int) -> list[str]:
    """The page's addresses. A server that listens everywhere has one on each network."""
    hosts = [access.host]
    if access.host != "localhost" and (address := ip_address(access.host)).is_unspecified:
        hosts = own_addresses(address.version)
        if not hosts:
            log.warning("This machine is on no network, so no other device can open the page.")
            hosts = ["127.0.0.1" if address.version == 4 else "::1"]
    return [f"http://{f'[{h}]' if ':' in h else h}:{port}{access.prefix}/" for h in hosts]


def _resume(host: str, former_port: int | None) -> socket.socket:
    if former_port:
        with suppress(InputError):
            return _listen(host, former_port)
    listener = _listen(host, 0)
    if former_port:
        log.warning("Port %d is taken, so raters need the new link.", former_port)
    return listener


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
