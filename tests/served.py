"""A command that listens on a free loopback port, and a client for it."""

import json
import signal
import time

import httpx

TOKEN = "token-of-the-tests-5c1d"


class Served:
    """Leaving the `with` sends SIGTERM, and expects a clean end."""

    def __init__(self, project, *arguments, env=None):
        self._log = project.folder / f"server-{time.monotonic_ns()}.log"
        env = {"SOLVI_TOKEN": TOKEN, **(env or {})}
        with self._log.open("wb") as log:
            self.process = project.start(*arguments, "--port", 0, env=env, stderr=log)
        line = self.process.stdout.readline()
        assert b'"url"' in line, self.stderr
        self.announced = json.loads(line)
        self.url = self.announced["url"]
        self.token = self.announced.get("token") or env["SOLVI_TOKEN"]
        self.headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        self.client = httpx.Client(
            base_url=self.url, headers=self.headers, timeout=60, trust_env=False, verify=False
        )
        self.get, self.post = self.client.get, self.client.post

    def run(self, row, **options):
        return self.post("/v1/run", json=row, **options)

    @property
    def stderr(self):
        return self._log.read_text()

    def events(self, name):
        """The log's lines of one kind."""
        lines = [json.loads(line) for line in self.stderr.split("\n")[:-1] if line[:2] == '{"']
        return [line for line in lines if line["event"] == name]

    def metrics(self):
        """By each sample's name and labels, as the text spells them."""
        lines = self.get("/metrics").text.splitlines()
        samples = (line.rpartition(" ") for line in lines if not line.startswith("#"))
        return {name: float(value) for name, _, value in samples}

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.client.close()
        with self.process:
            try:
                if self.process.poll() is None and not failure:
                    self.process.send_signal(signal.SIGTERM)
                    assert self.process.wait(60) == 0, self.stderr
            finally:
                self.process.kill()
        assert "Traceback" not in self.stderr and not self.events("crash"), self.stderr


def eventually(condition, seconds=60):
    """What `condition` gives, once that is true."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found
