"""A site's own endpoint for batches of parts, written from the manual and sharing no code with
dcprof. Run as a script inside a cluster; tests drive it through the Receiver class.

It appends a line of JSON to FOLDER/requests for each request. FOLDER/answer, while it exists,
holds the status to give, or `hold`, which keeps requests waiting until the file changes.
"""
import http.server
import json
import ssl
import sys
import time
import zlib
from pathlib import Path

PORT = 7443
TOKEN = "s3cret-t0ken"


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        try:
            return (self.server.folder / "answer").read_text()
        except FileNotFoundError:
            return "200"

    def record(self, **fields):
        with (self.server.folder / "requests").open("a") as file:
            file.write(json.dumps({"time": time.time(), **fields}) + "\n")

    def do_POST(self):
        inflater = zlib.decompressobj(wbits=31)
        text = inflater.decompress(self.rfile.read(int(self.headers["Content-Length"])))
        assert inflater.eof and not inflater.unused_data, "not exactly one gzip member"
        assert self.headers["Content-Encoding"] == "gzip"
        request = {"path": self.path, "sender": self.client_address[0], "batch": json.loads(text)}

        if self.answer() == "hold":
            self.record(status=None, **request)
        while (answer := self.answer()) == "hold":
            time.sleep(0.02)
        status = int(answer) if self.headers["Authorization"] == f"Bearer {TOKEN}" else 401
        self.record(status=status, **request)
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", "1")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def serve(folder):
    server = http.server.ThreadingHTTPServer(("", PORT), Handler)
    server.folder = folder
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("/etc/dcprof/server.pem", "/etc/dcprof/server.key")
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    (folder / "requests").touch()
    server.serve_forever()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
