"""The command `nlpstruct serve`."""

import logging
import socket
from typing import Annotated, Any

import typer

from nlpstruct.cli import options
from nlpstruct.cli.declared_options import prediction_options
from nlpstruct.errors import NlpstructError, import_extra
from nlpstruct.pretrained import DEFAULT_MODEL

logger = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 3


def serve(
    model: options.Model = DEFAULT_MODEL,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="The address to listen on. The server has no authentication."),
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The port to listen on, or 0 for any free one.")
    ] = 8000,
    max_bytes: Annotated[
        int, typer.Option(metavar="N", min=1, help="The largest request body to accept.")
    ] = 1_000_000,
    tasks: options.Tasks = None,
    **keywords: Annotated[Any, prediction_options],
) -> None:
    """Annotate text over HTTP, and offer a page on which to try it."""
    server = import_extra("nlpstruct.server.app", "serve", "the server")
    uvicorn = import_extra("uvicorn", "serve", "the server")
    from nlpstruct.inference.pipeline import load

    app = server.create_app(load(model, tasks, **keywords), max_bytes)
    is_ipv6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except OSError as error:
        raise NlpstructError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Else each reply waits 40 ms.
        address = f"[{host}]" if is_ipv6 else host
        logger.info(
            "serving %s at http://%s:%d/ (Ctrl-C stops it)", model, address, listener.getsockname()[1]
        )
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_SHUTDOWN_SECONDS)
        uvicorn.Server(config).run([listener])
