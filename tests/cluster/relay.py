"""A TCP relay on loopback, to stand in for a load balancer or a network that goes silent."""

import contextlib
import itertools
import socket
import threading
from collections import Counter

from portal.local.processes import LOOPBACK


class Relay:
    def __init__(self, targets, port=0):
        self.listener = socket.create_server((LOOPBACK, port), backlog=256)
        self.port = self.listener.getsockname()[1]
        self.connections = Counter()
        self.in_use = None  # the target that was last sent anything
        self._targets, self._open, self._silent = itertools.cycle(targets), [], set()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for end in (self.listener, *self._open):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

    def silence(self):
        """The connections that are open stay open, and carry nothing more."""
        self._silent.update(self._open)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                target, server = self._connect()
                self.connections[target] += 1
                self._open += [client, server]
                for way in ((client, server, target), (server, client)):
                    threading.Thread(target=self._carry, args=way, daemon=True).start()

    def _connect(self):
        for target in itertools.islice(self._targets, 100):
            with contextlib.suppress(ConnectionError):
                return target, socket.create_connection((LOOPBACK, target))
        raise ConnectionRefusedError

    def _carry(self, source, sink, target=None):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                self.in_use = target or self.in_use
                if source not in self._silent:
                    sink.sendall(data)
        with contextlib.suppress(OSError):
            if source not in self._silent:
                sink.shutdown(socket.SHUT_RDWR)
