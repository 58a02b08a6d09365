"""A scriptable chat-completions and embeddings server on loopback.

    with ChatStub() as stub:                       # stub.url ends in /v1
        stub.will_reply("first", failure(429, retry_after=1), completion("cut", finish="length"))
        stub.respond = lambda body: f"seed {body.get('seed')}"     # once the script has run out
        ...
        stub.bodies, stub.prompts, stub.requests, stub.most_in_flight

A reply is text, a `Response`, or a function of the request body that gives one of them.
"""

import json
import math
import threading
import time
import zlib
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Response:
    body: object = b""  # bytes are sent as they are, anything else as JSON
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0  # seconds before the response starts
    trickle: float = 0  # seconds between its bytes
    hang_up: bool = False


@dataclass
class Received:
    path: str
    headers: dict  # with lower-case names
    body: dict
    at: float


def completion(text, finish="stop", usage=(10, 5), probabilities=None, delay=0, **message):
    """`probabilities` maps each alternative for the first token to its probability."""
    choice = {"finish_reason": finish, "message": {"role": "assistant", "content": text, **message}}
    if probabilities:
        top = [{"token": token, "logprob": math.log(p)} for token, p in probabilities.items()]
        choice["logprobs"] = {"content": [{**top[0], "top_logprobs": top}]}
    body = {"model": "stub", "choices": [choice]}
    if usage:
        body["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    return Response(body, delay=delay)


def failure(status, message="it failed", retry_after=None, **error):
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Response({"error": {"message": message, **error}}, status, headers)


def bag_of_words(text):
    vector = [0.0] * 64
    for word in text.lower().split():
        vector[zlib.crc32(word.strip(".,!?").encode()) % len(vector)] += 1
    return vector


class ChatStub(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, respond="ok", embed=bag_of_words, delay=0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.respond, self.embed, self.delay = respond, embed, delay
        self.requests = []
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()
        self.stopped = threading.Event()
        self._script = deque()
        self._gathering, self._arrived = 0, threading.Condition(self.lock)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def will_reply(self, *replies):
        self._script.extend(replies)

    def gather(self, count):
        """Answer nothing until this many requests have been in flight at once."""
        self._gathering = count

    @property
    def bodies(self):
        return [request.body for request in self.requests]

    @property
    def prompts(self):
        """Each chat request's messages as one text."""
        chats = (body["messages"] for body in self.bodies if "messages" in body)
        return ["\n".join(message["content"] for message in chat) for chat in chats]

    def answer(self, request):
        with self.lock:
            self.requests.append(request)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
            usual = self._embeddings if "input" in request.body else self.respond
            reply = self._script.popleft() if self._script else usual
            self._arrived.notify_all()
            self._arrived.wait_for(lambda: self.most_in_flight >= self._gathering, 60)
        reply = reply(request.body) if callable(reply) else reply
        response = completion(reply) if isinstance(reply, str) else reply
        self.stopped.wait(self.delay + response.delay)
        with self.lock:
            self.in_flight -= 1
        return response

    def _embeddings(self, body):
        data = [{"index": i, "embedding": self.embed(text)} for i, text in enumerate(body["input"])]
        return Response({"model": "stub", "data": data, "usage": {"prompt_tokens": len(data)}})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.answer(Received(self.path, headers, body, time.monotonic()))
        if response.hang_up:
            self.close_connection = True
            return
        content = response.body
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(response.status)
        for name, value in {"Content-Length": len(content), **response.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        step = 1 if response.trickle else len(content) or 1
        for at in range(0, len(content), step):
            self.wfile.write(content[at : at + step])
            self.server.stopped.wait(response.trickle)

    def log_message(self, *_):
        pass
