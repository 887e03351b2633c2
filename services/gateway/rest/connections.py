"""HTTP connections, with the bounds that uvicorn's httptools protocol lacks.

uvicorn has no public hook for these. tests/services/test_connections.py fails if the attributes
that are used here change.
"""

import asyncio
from collections import deque
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from ... import logs

# Counted by whole reads, and one read can also hold 256 KiB of the request before.
MAX_HEADER_BYTES = 2**19
MAX_PIPELINED = 32


class Connection(HttpToolsProtocol):
    """Bounds the size and time of headers, the pipelined requests, and the time to read an answer.

    A client that reads nothing of a waiting answer is dropped within `patience` seconds.
    """

    def __init__(self, *, patience: float, **uvicorns: Any) -> None:
        super().__init__(**uvicorns)
        self._patience = patience
        self._header_bytes = 0
        self._header_timer: asyncio.TimerHandle | None = None
        self._unanswered: deque[RequestResponseCycle] = deque()
        self._stalled = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()
        self._check_reader()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_header_timer()
        self._reader_timer.cancel()
        # uvicorn tells only the last of several pipelined requests, not the one that is running.
        for cycle in self._unanswered:
            cycle.disconnected = True
            cycle.message_event.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        before = self.cycle
        self._header_bytes += len(data)
        super().data_received(data)
        if self.cycle is not before:  # a request's headers have ended
            self._header_bytes = 0
            self._stop_header_timer()
        elif self._header_bytes > MAX_HEADER_BYTES:
            self.send_400_response("The headers are too large.")
        elif before and before.response_complete:
            self._await_request()

    def on_headers_complete(self) -> None:
        if len(self._unanswered) >= MAX_PIPELINED:
            raise OverflowError  # stops the parser, and uvicorn answers 400 and closes
        super().on_headers_complete()
        self._unanswered.append(self.cycle)

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        self._unanswered.popleft()
        super().on_response_complete()

    def resume_writing(self) -> None:
        self._stalled = False
        super().resume_writing()

    def _check_reader(self) -> None:
        """Drop a client that is stalled at two checks in a row. `close` would wait for it."""
        stalled = self.flow.write_paused or self.transport.is_closing()
        if stalled and self._stalled:
            logs.event("warning", "A client stopped reading and was dropped", protocol="rest")
            self.transport.abort()
        self._stalled = stalled
        self._reader_timer = self.loop.call_later(self._patience / 2, self._check_reader)

    def _await_request(self) -> None:
        if not self._header_timer:
            self._header_timer = self.loop.call_later(self.timeout_keep_alive, self.transport.close)

    def _stop_header_timer(self) -> None:
        if self._header_timer:
            self._header_timer.cancel()
            self._header_timer = None
