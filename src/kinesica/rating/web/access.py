"""Who may talk to the server."""

import secrets
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from flask import Request

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Access:
    """The rules for a server that listens on `host`. Off loopback, every path needs `secret`."""

    host: str
    secret: str

    @property
    def private(self) -> bool:
        return is_loopback(self.host)

    @property
    def prefix(self) -> str:
        return "" if self.private else f"/{self.secret}"

    def refusal(self, request: Request) -> str | None:
        """Why `request` is turned away, if it is."""
        if self.private:
            # A site can point its own name at this machine, but then that name shows here.
            if not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
                return "This study answers only to localhost."
        elif not secrets.compare_digest(request.path.split("/")[1].encode(), self.secret.encode()):
            return "Open the whole link that `kinesica refine` printed."
        own = request.origin in (None, f"http://{request.host}", f"https://{request.host}")
        embedded = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and (
            request.headers.get("Sec-Fetch-Dest") != "document"  # following a link here is fine
        )
        return None if own and not embedded else "Other sites may not use this study."


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach `host`. No name is looked up."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
