"""Listening, on loopback or else with tokens."""

import asyncio
import gc
import logging
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Final

from aiohttp import web

from aislewise.schemas.errors import AislewiseError
from aislewise.schemas.settings.serve import ServeSettings
from aislewise.web.access import Tokens
from aislewise.web.other_sites import is_loopback
from aislewise.web.routes import make_app
from aislewise.web.source import Source
from aislewise.web.tasks import first_to_end

DEFAULT_PORT: Final = 8080

# aiohttp would log the bytes of a malformed request, and those may hold a user's id or a token.
_SILENT: Final = logging.Logger("aislewise.web.silent", logging.CRITICAL + 1)


async def serve(
    source: Source,
    host: str,
    port: int,
    on_listening: Callable[[str], object],
    on_ready: Callable[[str], object],
) -> None:
    """Until it is cancelled or the source fails. Both callbacks get the server's URL."""

    async def announce(url: str) -> None:
        while not source.board.ready:
            await asyncio.sleep(0.02)
        # What was loaded stays, and looking through it for cycles would stall requests.
        gc.freeze()
        on_ready(url)
        await asyncio.Event().wait()

    async with listening(source, host, port) as url:
        on_listening(url)
        await first_to_end(source.run(), announce(url))


def check_exposure(host: str, settings: ServeSettings) -> None:
    if not (Tokens(settings) or is_loopback(host)):
        raise AislewiseError(
            f"Serving on {host!r} reaches beyond this machine, so it needs tokens. Set "
            "AISLEWISE_SERVE_READ_TOKEN or AISLEWISE_SERVE_CHANGE_TOKEN, or list [[serve.tokens]]."
        )


@asynccontextmanager
async def listening(source: Source, host: str, port: int) -> AsyncIterator[str]:
    settings = source.board.settings.serve
    check_exposure(host, settings)
    tls = _tls(settings)
    runner = web.AppRunner(
        make_app(source, Tokens(settings)), access_log=None, logger=_SILENT, shutdown_timeout=2
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, ssl_context=tls).start()
        except OSError as error:
            raise AislewiseError(
                f"Can't listen on {host}:{port}: {error.strerror}. Try another --host or --port."
            ) from None
        address, bound = runner.addresses[0][:2]
        name = f"[{address}]" if ":" in address else address
        yield f"{'https' if tls else 'http'}://{name}:{bound}"
    finally:
        await runner.cleanup()


def _tls(settings: ServeSettings) -> ssl.SSLContext | None:
    if not settings.cert_file:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise AislewiseError(
            f"Can't load the cert_file {settings.cert_file} and its key: {error}. "
            "Both must be PEM, and the key unencrypted."
        ) from None
    return context
