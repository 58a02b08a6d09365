"""Tests act as a user does: they write files into a folder and run the installed command there."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import fork_server
import pytest

ROOT = Path(__file__).parent.parent
SOLVI = Path(sys.executable).with_name("solvi")

# A shell's background job ignores Ctrl-C, and the commands that it starts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.stdout.split("\n") if line]

    @property
    def json(self):
        (only,) = self.rows
        return only

    @property
    def answer(self):
        """The one answer of the one row."""
        (only,) = self.json["answers"].values()
        return only


class Project:
    def __init__(self, folder):
        self.folder = folder

    def write(self, name, content):
        """Text is dedented; a list becomes JSON Lines; bytes are written as they are."""
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path.write_bytes(content)
        return path

    def start(self, *arguments, env=None, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if "preexec_fn" in options:  # under a test's resource limits, coverage could not be saved
            env = {**(env or {}), "COVERAGE_PROCESS_CONFIG": ""}
        return subprocess.Popen(
            [SOLVI, *map(str, arguments)],
            env=_environment(env),
            **{"cwd": self.folder, **pipes, **options},
        )

    def __call__(self, *arguments, stdin="", env=None, fresh=False, **options):
        """`fresh` starts a new interpreter, as does whatever only a new one would heed."""
        if fresh or options or any(name.startswith("PYTHON") for name in env or ()):
            with self.start(*arguments, env=env, **options) as process:
                try:
                    stdout, stderr = process.communicate(stdin.encode(), timeout=180)
                finally:
                    process.kill()
            code = process.returncode
        else:
            command = list(map(str, [SOLVI, *arguments]))
            code, stdout, stderr = fork_server.run(
                command, self.folder, _environment(env), stdin.encode()
            )
        outcome = Outcome(code, (stdout or b"").decode(), stderr.decode())
        assert "Traceback" not in outcome.stderr, outcome.stderr
        return outcome

    def run(self, *rows, command="run", flags=(), **options):
        """Decide these rows with spec.yaml."""
        self.write("rows.jsonl", list(rows))
        return self(command, "spec.yaml", "rows.jsonl", *flags, **options)

    def in_terminal(self, *arguments, keys="", columns=100):
        """What the command shows on a terminal, as (exit code, text with its escape codes)."""
        import pty
        import termios

        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (40, columns))
        screen = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        with self.start(*arguments, env={"TERM": "xterm"}, **screen) as process:
            os.close(theirs)
            os.write(ours, keys.encode())
            shown = b""
            try:
                while chunk := os.read(ours, 65536):
                    shown += chunk
            except OSError:  # Linux reports the other end's closing as an error
                pass
        os.close(ours)
        return process.returncode, shown.decode()

    def trace(self, name="traces.jsonl"):
        return [json.loads(line) for line in (self.folder / name).read_bytes().splitlines()]

    def decisions(self, name="traces.jsonl"):
        return [record for record in self.trace(name) if "kind" not in record]


def _environment(more):
    return {**os.environ, "SOLVI_DEBUG": "1", **{k: str(v) for k, v in (more or {}).items()}}


def needs(program):
    """Skips a test where `program` is not installed, except in CI, where that is a failure."""
    absent = not shutil.which(program) and os.environ.get("CI") != "true"
    return pytest.mark.skipif(absent, reason=f"needs {program}")


def cap_resources():
    """As `preexec_fn`: the command is killed if it needs over 1 GiB or 20 s of processor time."""
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
