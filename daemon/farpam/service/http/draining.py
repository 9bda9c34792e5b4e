"""Lets a client finish sending a body that has been refused."""

import asyncio
from contextlib import suppress
from http import HTTPStatus

from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as AsgiMessage

_MOST_SECONDS = 5


class DrainingMiddleware:
    """Sends an error at once, but ends the response only after receiving and dropping the rest of the body.

    Closing a connection with data unread resets it, and a client such as urllib then never sees the error.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_unread_body = True
        must_drain = False

        async def receive_and_note() -> AsgiMessage:
            nonlocal has_unread_body
            message = await receive()
            has_unread_body = message.get("more_body", False)
            return message

        async def drain() -> None:
            with suppress(TimeoutError):
                async with asyncio.timeout(_MOST_SECONDS):
                    while has_unread_body:
                        await receive_and_note()

        async def send_and_drain(message: AsgiMessage) -> None:
            nonlocal must_drain
            if message["type"] == "http.response.start":
                is_error = message["status"] >= HTTPStatus.BAD_REQUEST
                has_had_its_time = message["status"] == HTTPStatus.REQUEST_TIMEOUT
                must_drain = is_error and not has_had_its_time
                await send(message)
            elif must_drain:
                await send({**message, "more_body": True})
                await drain()
                await send({"type": "http.response.body"})
            else:
                await send(message)

        await self._app(scope, receive_and_note, send_and_drain)
