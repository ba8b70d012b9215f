"""A chat-completions endpoint on the loopback address. It replies as a test tells it to; there is no model in it."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Http(NamedTuple):
    status: int
    body: dict | str


def completion(content, finish_reason="stop", **message):
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content} | message,
    }
    return Http(200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}})


def head_for_the_car(prompt):
    """A fixed rule, read off the shipped prompt."""
    offset, sign = re.search(r"([\d.]+) m from its centre line, which is toward ([+-])y", prompt).groups()
    vy = float(re.search(r"([-\d.]+)\) \(now\)", prompt)[1])
    return f"ax=-0.4, ay={max(-0.9, min(0.9, float(sign + offset) - 1.5 * vy)):.2f}"


class ChatServer(ThreadingHTTPServer):
    """`reply(prompt)` gives an answer's text, or a whole Http response."""

    request_queue_size = 128

    def __init__(self, reply=head_for_the_car):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.requests, self.keys = reply, [], set()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.current = threading.local()  # its `request` is the one that this thread is answering

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that timed out has hung up."""

    @property
    def prompts(self):
        return [request["messages"][0]["content"] for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = self.server.current.request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        reply = self.server.reply(request["messages"][0]["content"])
        status, body = reply if isinstance(reply, Http) else completion(reply)
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
