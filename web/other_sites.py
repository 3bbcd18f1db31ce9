"""Keeping out the pages of other sites that are open in the same browser."""

from ipaddress import ip_address
from typing import Final
from urllib.parse import urlsplit

from aiohttp import web

from aislewise.web.refusals import Refused

# On every answer. Nothing but this server's own files runs in the page, and nobody embeds it.
HEADERS: Final = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    """
    >>> [is_loopback(host) for host in ("::1", "LocalHost", "0.0.0.0", "127.0.0.1.example")]
    [True, True, False, False]
    """
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def check_local(request: web.Request) -> None:
    """For a server with no tokens.

    A site that points its own name at 127.0.0.1 passes every other check, but it can't hide
    that name. A proxy would pass the server on to whoever reaches the proxy.
    """
    try:
        name = urlsplit(f"//{request.headers.get('Host', '')}").hostname or ""
    except ValueError:
        name = ""
    if (
        not is_loopback(name)
        or "Forwarded" in request.headers
        or "X-Forwarded-For" in request.headers
    ):
        raise Refused(
            403, "With no tokens set, this server only answers directly, as localhost or 127.0.0.1."
        )


def check_origin(request: web.Request) -> None:
    """Browsers say who sent a request, and pages can't forge that. Programs say nothing."""
    if site := request.headers.get("Sec-Fetch-Site"):
        is_ours = site in ("same-origin", "none")
    else:
        origin = request.headers.get("Origin")
        is_ours = origin is None or origin.partition("://")[2] == request.headers.get("Host")
    if not is_ours:
        raise Refused(403, "Requests from another site's page are refused.")
