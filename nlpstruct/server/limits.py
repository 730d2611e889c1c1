"""Bounds on what clients can make the server hold: the size of a body, and the number of waiting requests."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_Result = TypeVar("_Result")

_UPLOAD_PAUSE_SECONDS = 30


class WorkQueue:
    """Runs one call at a time, in one thread. A request that waits for its turn holds no thread."""

    def __init__(self, size: int) -> None:
        self._room = size
        self._thread = ThreadPoolExecutor(1)

    async def run(self, request: Request, work: Callable[[threading.Event], _Result]) -> _Result:
        """Return the result of `work`, which should stop once its event says that the client has gone."""
        if not self._room:
            raise HTTPException(503, "the server is busy; try again shortly", {"Retry-After": "5"})
        self._room -= 1
        abandoned = threading.Event()
        result = asyncio.get_running_loop().run_in_executor(self._thread, work, abandoned)
        # The body has been read, so the next message can only be the end of the connection.
        gone: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([result, gone], return_when=asyncio.FIRST_COMPLETED)
            if not result.done():
                raise HTTPException(499, "the client closed the connection")
            return result.result()
        finally:
            self._room += 1
            abandoned.set()
            result.cancel()
            gone.cancel()


class BodyLimit:
    """ASGI middleware that refuses a body which is too large or has stalled, and holds no more than fits."""

    def __init__(self, app: ASGIApp, max_bytes: int) -> None:
        self._app, self._max_bytes = app, max_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        size, is_uploading = 0, True

        async def receive_in_time() -> Message:
            nonlocal is_uploading
            try:
                message = await asyncio.wait_for(receive(), _UPLOAD_PAUSE_SECONDS if is_uploading else None)
            except TimeoutError:
                raise HTTPException(408, "the upload has stalled", {"Connection": "close"}) from None
            is_uploading = bool(message.get("more_body"))
            return message

        async def receive_within_limit() -> Message:
            nonlocal size
            message = await receive_in_time()
            size += len(message.get("body", b""))
            if size <= self._max_bytes:
                return message
            while is_uploading:  # A client that is still sending would see a broken connection instead.
                await receive_in_time()
            advice = "send the text in parts, or raise --max-bytes"
            raise HTTPException(413, f"the body is larger than {self._max_bytes:,} bytes; {advice}")

        try:
            await self._app(scope, receive_within_limit, send)
        except asyncio.CancelledError:  # The server is stopping, and has waited long enough.
            await JSONResponse({"detail": "the server is stopping"}, 503)(scope, receive, send)
