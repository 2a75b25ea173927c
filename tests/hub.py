"""A stand-in for Hugging Face on this computer."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.lstrip("/")
        content, trouble = self.server.files.get(name, b""), self.server.trouble.get(name)
        self.send_response(403 if trouble == "private" else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        sent = {"private": b"", "cut": content[:1000], "damaged": content[::-1]}
        self.wfile.write(sent.get(trouble, content))

    def log_message(self, *_):
        pass


@contextmanager
def stand_in_hub():
    """Set its `files` and their `trouble`, both by name."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.trouble = {}, {}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
