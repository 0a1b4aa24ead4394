"""OpenAI-compatible servers on loopback: a mock that fails on request, and a real one."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import cutline


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(200, {"data": [{"id": "mock"}]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        status, reason = self.server.answer(request["messages"][0]["content"][-1]["text"])
        choice = {"message": {"content": "A caption."}, "finish_reason": reason}
        self.send(status, {"choices": [choice], "echo": self.headers["Authorization"]})

    def send(self, status, body):
        self.send_response(status if self.headers["Authorization"] == "Bearer s3cret" else 401)
        self.send_header("Content-Type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("CUTLINE_API_KEY", "s3cret")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_retries_resume_and_a_key_that_is_never_saved(tiny, server, tmp_path, run_command):
    seen = []

    def flaky(text):
        seen.append(text)
        if text == seen[0]:
            return 500, None
        return (429, None) if seen.count(text) == 1 else (200, "length")

    server.answer, file = flaky, tmp_path / "captions.jsonl"
    command = ["generate", server.url, tiny.corpus.path, "-o", file, "--limit", 6]
    code, _, notices = run_command(*command)
    assert (code, "lacks 1 of 6" in notices) == (3, True)
    assert "s3cret" not in notices + "".join(path.read_text() for path in tmp_path.iterdir())

    server.answer, server.requests = lambda text: (200, "stop"), []
    assert run_command(*command)[0] == 0
    [request] = server.requests
    assert request["messages"][0]["content"][0]["image_url"]["url"].startswith("data:image/jpeg")
    problems = [json.loads(line).get("problem") for line in file.read_text().splitlines()]
    assert (problems.count("cut off"), problems.count(None)) == (5, 1)
    assert list(tmp_path.iterdir()) == [file]


def test_what_would_fail_every_sample_stops_at_once(
    tiny, server, tmp_path, run_command, monkeypatch
):
    def message(url):
        code, _, error = run_command("generate", url, tiny.corpus.path, "-o", tmp_path / "c.jsonl")
        assert code == 2
        return error

    server.answer = lambda text: (404, None)
    assert "no such path or model" in message(f"{server.url}/v1#other")
    assert "hunter2" not in message(server.url.replace("//", "//me:hunter2@"))
    monkeypatch.setenv("CUTLINE_API_KEY", "wrong")
    assert "refused the key" in message(server.url)


@pytest.fixture
def real_server(tiny_vlm):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", tiny_vlm]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu"]
    with subprocess.Popen(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1#{tiny_vlm}"
        finally:
            process.kill()


@pytest.mark.slow
def test_a_real_server_captions_every_photo(tiny, real_server, tmp_path):
    file = cutline.generate(
        real_server, tiny.corpus.path, tmp_path / "c.jsonl", limit=3, max_tokens=4, concurrency=2
    )
    lines = [json.loads(line) for line in file.read_text().splitlines()]
    assert [line["problem"] for line in lines] == ["cut off"] * 3  # random weights never stop
    assert all(line["generation"] for line in lines)
