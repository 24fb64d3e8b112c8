"""A proxy on loopback, as a JupyterHub or Binder has, whose line can be slowed and cut."""

import contextlib
import select
import socket
import socketserver
import threading
import time


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.target_port, self.port = target_port, self.server_address[1]
        self.bytes_per_second, self.connections = None, set()

    def cut(self):
        """Whatever is on its way is lost."""
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Forwarder(socketserver.BaseRequestHandler):
    def handle(self):
        proxy, near = self.server, self.request
        proxy.connections.add(near)
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", proxy.target_port)) as far,
        ):
            while True:
                ready = select.select([near, far], [], [])[0][0]
                if not (piece := ready.recv(1 << 16)):
                    break
                time.sleep(len(piece) / (proxy.bytes_per_second or float("inf")))
                (far if ready is near else near).sendall(piece)
        proxy.connections.discard(near)


@contextlib.contextmanager
def proxy_to(port):
    with Proxy(port) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,)).start()
        try:
            yield proxy
        finally:
            proxy.cut()
            proxy.shutdown()
