"""HTTP connections, with the bounds that uvicorn's fast parser lacks."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# One read can also hold 256 KiB of the request before.
MAX_HEADER_BYTES = 2**19


class Connection(HttpToolsProtocol):
    """Left alone, uvicorn keeps headers of any size, for any time, before a key can be checked."""

    _header_bytes = 0
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        before = self.cycle
        self._header_bytes += len(data)
        super().data_received(data)
        if self.cycle is not before:  # a request's headers have ended
            self._header_bytes = 0
            if self._timer:
                self._stop_timer()
        elif self._header_bytes > MAX_HEADER_BYTES:
            self.send_400_response("The headers are too large.")
        elif before and before.response_complete:
            self._await_request()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def _await_request(self) -> None:
        if not self._timer:
            self._timer = self.loop.call_later(self.timeout_keep_alive, self.transport.close)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
