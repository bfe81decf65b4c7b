"""A model hub on this machine, tiny models for it, and the command line run against it."""

import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from msgspec import json
from onnx import TensorProto, helper, numpy_helper

WORDS = ["?", "does", "it", "work"]
TOKENIZER = json.encode(
    {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {
            "type": "WordPiece",
            "vocab": {word: id for id, word in enumerate(WORDS)},
            "unk_token": "?",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
    }
)


def weights():
    """A model that looks each token up in a table."""
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, None])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, [1, None, len(WORDS)])],
        [numpy_helper.from_array(np.eye(len(WORDS), dtype=np.float32), "table")],
    )
    opsets = [helper.make_opsetid("", 14)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        body = self.server.files.get(self.path)
        self.send_response(self.server.refusal or (404 if body is None else 200))
        if body is None and not self.server.refusal:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", sha256(body or b"").hexdigest())
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.server.fetched.append(self.path.partition("/resolve/main/")[2])
        self.wfile.write(self.server.files.get(self.path, b""))

    def log_message(self, *arguments):
        pass


class Hub(ThreadingHTTPServer):
    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.asked, self.fetched, self.refusal = {}, [], [], None
        self.env = {
            **{k: v for k, v in os.environ.items() if not k.startswith(("HF_", "OPENCLAW_"))},
            "HOME": str(home),
            "HF_HOME": str(home / "hub"),
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "no_proxy": "127.0.0.1",
        }

    def publish(self, model, *names, content=None):
        files = {"tokenizer.json": TOKENIZER} | dict.fromkeys(names, content or weights())
        self.files |= {f"/{model}/resolve/main/{name}": body for name, body in files.items()}


def run(env, *arguments, exit_code=0):
    """In a process of its own, because the hub's client reads its settings as it is imported."""
    result = subprocess.run(
        _command(arguments), env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert result.returncode == exit_code and "Traceback" not in result.stderr, result.stderr
    return result


def run_at_terminal(env, *arguments, typed=""):
    """All that the terminal shows. A question with no answer typed aborts the command."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 200))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(_command(arguments), env=env, **streams) as process:
        os.close(theirs)
        os.write(ours, typed.encode() + b"\x04")
        shown = b""
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode()


def _command(arguments):
    return [sys.executable, "-m", "openclaw_memory", *map(str, arguments)]
