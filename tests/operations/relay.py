"""A stand-in for the network between the service and Postgres, which can be cut or frozen."""

import socket
import threading
from contextlib import suppress

import psycopg
from psycopg.conninfo import make_conninfo


class Relay:
    def __init__(self, database_url):
        with psycopg.connect(database_url) as conn:
            self._host, self._port = conn.info.host, conn.info.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = make_conninfo(
            database_url, host="127.0.0.1", port=self._listener.getsockname()[1]
        )
        self._sockets = []
        self._flowing = threading.Event()
        self.mend()
        threading.Thread(target=self._accept, daemon=True).start()

    def mend(self):
        self._is_cut = False
        self._flowing.set()

    def freeze(self):
        self._flowing.clear()

    def cut(self):
        self._is_cut = True
        self._flowing.set()
        while self._sockets:
            _end(self._sockets.pop())

    def close(self):
        self.cut()
        _end(self._listener)

    def _upstream(self):
        if not self._host.startswith("/"):
            return socket.create_connection((self._host, self._port))
        upstream = socket.socket(socket.AF_UNIX)
        upstream.connect(f"{self._host}/.s.PGSQL.{self._port}")
        return upstream

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                if self._is_cut:
                    client.close()
                    continue
                pair = [client, self._upstream()]
                self._sockets += pair
                for ends in pair, pair[::-1]:
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                self._flowing.wait()
                target.sendall(data)
        _end(target)


def _end(sock):
    with suppress(OSError), sock:
        sock.shutdown(socket.SHUT_RDWR)
