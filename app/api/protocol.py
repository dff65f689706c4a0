"""uvicorn's HTTP parser, with a bound on headers, and with errors in the API's shape."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.api.responses import ErrorBody, Problem

MALFORMED = "The request is not valid HTTP, or its address is over 64 KB, or its headers over 1 MB."
_HEAD_BYTES = 1 << 20


class Protocol(HttpToolsProtocol):
    _head_bytes: int | None = None  # None outside a request's headers

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_bytes is not None and not self.transport.is_closing():
            self._head_bytes += len(data)
            if self._head_bytes > _HEAD_BYTES:
                self.send_400_response(MALFORMED)

    def send_400_response(self, msg: str) -> None:
        body = ErrorBody(error=Problem(code="invalid_request", message=MALFORMED)).model_dump_json()
        self.transport.write(
            "HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\n"
            f"content-length: {len(body)}\r\nconnection: close\r\n\r\n{body}".encode()
        )
        self.transport.close()
