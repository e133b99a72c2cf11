"""A partner's server on loopback, which speaks two protocols and can be made to misbehave."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np


class Partner(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.function = lambda x: 3 * np.sin(2 * x[:, 0].astype(float))
        self.metadata = self.signature = None
        self.calls = []
        """The time, path, headers and body of each POST."""
        self.faults = []
        """Replies that come before any right one: status, headers and body."""
        self.awake = threading.Event()
        self.awake.set()

    def handle_error(self, request, address):
        """Clients hang up on the replies that are meant to be bad."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200 if self.server.metadata else 404, {}, self.server.metadata)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append((time.monotonic(), self.path, self.headers, body))
        self.server.awake.wait()
        if self.server.faults:
            self.reply(*self.server.faults.pop(0))
        elif body.get("dataframe_split", {}).get("columns") == ["?"]:
            self.reply(400, {}, {"message": f"Failed with schema '{self.server.signature}'"})
        elif "dataframe_split" in body:
            x = np.array(body["dataframe_split"]["data"], object)
            self.reply(200, {}, {"predictions": self.server.function(x).tolist()})
        else:
            parts = [np.array(t["data"], object).reshape(t["shape"][0], -1) for t in body["inputs"]]
            y = self.server.function(np.hstack(parts))
            output = {"name": "y", "shape": y.shape, "datatype": "FP64", "data": y.ravel().tolist()}
            self.reply(200, {}, {"outputs": [output]})

    def reply(self, status, headers, body):
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def partner_server():
    with Partner() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.awake.set()
            server.shutdown()
