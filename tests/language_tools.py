"""Stand-ins for language models: functions, a game in words, and a server on this machine."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from gymnasium.spaces import Discrete

import netcomm_env

COLOURS = ["red", "{rules}", "=1+1"]


class Colours(netcomm_env.Game):
    turns = ("sender", "receiver")
    messages = (0,)

    def observation_space(self, role):
        return Discrete(3)

    def action_space(self, role):
        return Discrete(3, start=0 if role == "sender" else 5)

    def deal(self, rng, count):
        return {"colour": rng.integers(3, size=count)}

    def observe(self, turn, rounds):
        return rounds["colour"] if turn == 0 else rounds.heard[0]

    def rewards(self, rounds):
        hit = rounds.actions[1] - 5 == rounds["colour"]
        return hit, hit

    def in_words(self, role, observation):
        return netcomm_env.Question("Pass it on.", f"You see <{COLOURS[observation]}>.", "Say it.", COLOURS)


netcomm_env.register("inks", Colours)


def choices_of(prompt):
    return re.search(r"The choices are: (.*)\. Answer", prompt)[1].split(", ")


def first(prompt):
    return choices_of(prompt)[0]


def repeat(prompt):
    return re.findall(r"You see <(.*?)>", prompt)[-1]


def imitate(prompt):
    """Say the name that partners have said most, and of those the latest."""
    heard = re.findall(r"your partner picked (.+?)\. You got", prompt)[::-1]
    return max(heard, key=heard.count) if heard else first(prompt)


def records(folder):
    return [json.loads(line) for line in (folder / "replies.jsonl").read_text().splitlines()]


def assert_same_run(one, other):
    np.testing.assert_equal(one.metrics, other.metrics)
    np.testing.assert_equal(one.curves, other.curves)
    np.testing.assert_equal(one.log(), other.log())
    assert records(one.folder) == records(other.folder)


def completion(text, reason="stop", **more):
    message = {"role": "assistant", "content": text, **more}
    return 200, {"choices": [{"index": 0, "finish_reason": reason, "message": message}]}


class Server(ThreadingHTTPServer):
    """Answers with the first choice. `script` has other answers by the request's number: HANG, or (status, body)."""

    HANG = object()

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.keys = {}, [], set()
        self.headers, self.retry_after = [], "0.01"
        self.hanging, self.closing = threading.Event(), threading.Event()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = server.script.get(len(server.requests)) or completion(first(request["messages"][0]["content"]))
        server.requests.append(request)
        server.keys.add(self.headers["Authorization"])
        server.headers.append((self.path, self.headers))
        if answer is server.HANG:
            server.hanging.set()
            server.closing.wait(120)
            return
        status, body = answer
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if content.startswith(b"<") else "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Retry-After", server.retry_after)
        self.send_header("Location", f"{server.url}/elsewhere")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
