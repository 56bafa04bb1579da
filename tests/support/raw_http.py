"""A client that reads the reply while it is still sending, as curl does."""

import socket
import threading
from contextlib import contextmanager, suppress
from http.client import HTTPResponse
from urllib.parse import urlsplit

BLOCK = 2**20


def blanks(size):
    for start in range(0, size, BLOCK):
        yield b" " * min(BLOCK, size - start)


def chunked(pieces):
    for piece in pieces:
        yield b"%x\r\n%s\r\n" % (len(piece), piece)
    yield b"0\r\n\r\n"


def request(url, line, headers, pieces=()):
    """The status and the text of the reply. `headers` must say how long the pieces are."""
    with _connected(url, line, headers) as connection, _sending(connection, pieces):
        reply = HTTPResponse(connection)
        reply.begin()
        return reply.status, reply.read().decode()


def socket_message(url, path, cookie, size):
    """The code and the reason with which a websocket is closed after a message of `size`."""
    headers = {
        "Upgrade": "websocket",
        "Connection": "Upgrade",
        "Origin": url,
        "Cookie": cookie,
        "Sec-WebSocket-Version": 13,
        "Sec-WebSocket-Key": "A" * 22 + "==",
    }
    with _connected(url, f"GET {path}", headers) as connection, connection.makefile("rb") as file:
        assert b" 101 " in file.readline()
        while file.readline().strip():
            pass
        connection.sendall(b"\x81\xff" + size.to_bytes(8) + bytes(4))
        with _sending(connection, blanks(size)):
            while True:
                kind, length = file.read(2)
                if length > 125:
                    length = int.from_bytes(file.read(2 if length == 126 else 8))
                payload = file.read(length)
                if kind == 0x88:
                    return int.from_bytes(payload[:2]), payload[2:].decode()


@contextmanager
def _connected(url, line, headers):
    address = urlsplit(url)
    lines = [f"{name}: {value}" for name, value in {"Host": address.netloc, **headers}.items()]
    with socket.create_connection((address.hostname, address.port), timeout=60) as connection:
        connection.sendall("\r\n".join([f"{line} HTTP/1.1", *lines, "", ""]).encode())
        yield connection


@contextmanager
def _sending(connection, pieces):
    def send():
        with suppress(OSError):
            for piece in pieces:
                connection.sendall(piece)

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield
    finally:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
        sender.join()
