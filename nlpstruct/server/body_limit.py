"""Refusing request bodies that are too large, whether or not they declare their length."""

from fastapi import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class BodyLimit:
    """ASGI middleware that answers 413 to a body over the limit, and never holds more than that."""

    def __init__(self, app: ASGIApp, max_bytes: int) -> None:
        self._app, self._max_bytes = app, max_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def receive_within_limit() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size <= self._max_bytes:
                return message
            # A client that is still sending would see a broken connection instead of the answer.
            while message.get("more_body"):
                message = await receive()
            advice = "send the text in parts, or raise --max-bytes"
            raise HTTPException(413, f"the body is larger than {self._max_bytes:,} bytes; {advice}")

        await self._app(scope, receive_within_limit, send)
