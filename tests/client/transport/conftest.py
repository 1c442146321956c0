import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import suppress

import pytest

NAME = "selfmodel.test"  # No resolver knows it, so only the proxy can reach it.


class Relay(socketserver.StreamRequestHandler):
    """A proxy that leads only to the test's server, and ends TLS for it."""

    rbufsize = 0

    def handle(self):
        link, head = self.connection, b"".join(iter(self.rfile.readline, b"\r\n"))
        self.server.heads.append(head.decode())
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.target)) as upstream:
            if head.startswith(b"CONNECT"):
                link.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                link = self.server.tls.wrap_socket(link, server_side=True)
                head = b"".join(iter(link.makefile("rb", 0).readline, b"\r\n"))
            upstream.sendall(head.replace(NAME.encode(), b"127.0.0.1") + b"Connection: close\r\n\r\n")
            length = int(head.lower().partition(b"content-length:")[2].partition(b"\r")[0] or 0)
            upstream.sendall(link.makefile("rb").read(length))
            link.sendall(upstream.makefile("rb").read())


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    subject = ["-subj", f"/CN={NAME}", "-addext", f"subjectAltName=DNS:{NAME}"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", path]
    subprocess.run(["openssl", "req", "-x509", *subject, *key, "-out", path], check=True, capture_output=True)
    return path


@pytest.fixture
def proxy(certificate, machine, agent):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.heads, relay.target, relay.address = [], agent.server.port, f"127.0.0.1:{relay.server_address[1]}"
        relay.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        relay.tls.load_cert_chain(certificate)
        machine.setenv("SELFMODEL_URL", f"https://{NAME}")
        machine.setenv("SSL_CERT_FILE", str(certificate))
        threading.Thread(target=relay.serve_forever, args=(0.01,), daemon=True).start()
        yield relay
        relay.shutdown()
