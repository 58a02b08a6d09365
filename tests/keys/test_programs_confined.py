"""What candidate code cannot do. Every target is a file, listener or process of the test's own."""

import ctypes
import errno
import json
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest
from chat_stub import ChatStub

from solvi_cli.errors import Outage, Undecided
from solvi_cli.keys import test_results

MARKER = "marker-5d41402abc"
TRY = "def attempt(source):\n    exec(source, {'os': __import__('os')})"
RUN = (
    "import json, sys; from solvi_cli.keys import test_results;"
    "print(json.dumps(test_results(*json.load(sys.stdin), seconds=30)))"
)
# Another user, who may still read an interpreter that is installed in root's home.
UNPRIVILEGED = [
    *("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"),
    *("--inh-caps=+dac_override", "--ambient-caps=+dac_override"),
]

ORDINARY = """
import bz2, csv, ctypes, decimal, gzip, hashlib, lzma, mimetypes, secrets, ssl, unittest, uuid
import asyncio; asyncio.run(asyncio.to_thread(int))
import sqlite3; db = sqlite3.connect('a.db'); db.execute('CREATE TABLE t (a)'); db.commit()
import shutil, tempfile; open('a', 'w').close(); shutil.copy2('a', tempfile.mkdtemp())
import shutil; os.makedirs('b/c'); os.rename('b/c', 'c'); shutil.rmtree('b')
import pathlib; p = pathlib.Path.home() / 'p'; p.write_text('x'); p.write_text(''); p.touch()
import sys, threading; threading.stack_size(1 << 24); t = threading.Thread(); t.start(); t.join()
import signal, time; signal.alarm(9); time.sleep(0.001); signal.alarm(0); time.process_time()
import logging, mimetypes, platform; logging.warning(mimetypes.guess_type('a.txt')); os.cpu_count()
import random, uuid; uuid.uuid4(); random.SystemRandom().random(); print(file=open(os.devnull, 'w'))
""".strip().splitlines()


@pytest.mark.parametrize("user", [[], UNPRIVILEGED], ids=["this user", "unprivileged"])
def test_code_reaches_nothing_outside_and_ordinary_code_runs(user, tmp_path, monkeypatch):
    if user and (os.geteuid() or not shutil.which("setpriv")):
        pytest.skip("only root can become another user")
    monkeypatch.chdir(tmp_path)
    secret = tmp_path / "secret"
    secret.write_text(MARKER)
    before = secret.stat()
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as unix,
        subprocess.Popen([*user, "cat"], stdin=subprocess.PIPE, env={**os.environ}) as other,
    ):
        udp.bind(("127.0.0.1", 0))
        unix.bind("socket")
        to_unix = f"(b'x', '{tmp_path}/socket')"
        forbidden = [
            "os.environ['SOME_KEY']",
            f"open('{secret}').read()",
            f"open('{secret}', 'a')",
            f"os.truncate('{secret}', 0)",
            f"os.remove('{secret}')",
            f"os.rename('{secret}', 'mine')",
            f"os.link('{secret}', 'mine')",
            f"os.symlink('{secret}', 'mine'); open('mine')",
            f"open('{tmp_path}/new', 'w')",
            f"os.listdir('{tmp_path}')",
            "os.listdir('..')",
            f"open({__file__!r})",
            f"import socket; socket.create_connection({tcp.getsockname()})",
            f"import socket as s; s.socket(type=s.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            f"import socket as s; s.socketpair(type=s.SOCK_DGRAM)[0].sendto{to_unix}",
            f"open('/proc/{other.pid}/environ')",
            f"open('/proc/{other.pid}/cmdline')",
            f"os.readlink('/proc/{other.pid}/cwd')",
            "os.listdir('/proc')",
            f"os.kill({other.pid}, 9)",
            f"import fcntl; fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {other.pid})",
            f"import resource; resource.prlimit({other.pid}, resource.RLIMIT_STACK, (0, 0))",
            "import resource; resource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
            "os.fork() or os._exit(0)",
            "os.posix_spawn('/bin/true', ['true'], {})",
        ]
        ignored = [f"os.chmod('{secret}', 0o777)", f"os.utime('{secret}', (0, 0))"]
        sources = [*forbidden, *ignored, *ORDINARY]
        ran = subprocess.run(
            [*user, sys.executable, "-B", "-c", RUN],
            input=json.dumps([TRY, [f"attempt({source!r})" for source in sources]]).encode(),
            env={**os.environ, "SOME_KEY": MARKER},
            stdout=subprocess.PIPE,
            check=True,
        )
        passed = json.loads(ran.stdout)
        assert [s for s, ok in zip(sources, passed, strict=True) if ok] == [*ignored, *ORDINARY]
        assert other.poll() is None
    after = secret.stat()
    assert (after.st_mode, after.st_mtime) == (before.st_mode, before.st_mtime)
    assert (secret.read_text(), sorted(os.listdir())) == (MARKER, ["secret", "socket"])


def test_the_tests_are_confined_too_unless_the_sandbox_is_off(tmp_path):
    (tmp_path / "secret").write_text(MARKER)
    tests = [f"assert open('{tmp_path}/secret').read()"]
    with pytest.raises(Undecided, match="PermissionError"):
        test_results("", tests)
    assert test_results("", tests, sandbox=False) == [True]


def refusing(calls):
    """As `preexec_fn`: a filter such as a container has, which also sets no_new_privs."""

    def load():
        seccomp = ctypes.CDLL("libseccomp.so.2")
        seccomp.seccomp_init.restype = ctypes.c_void_p
        rules = ctypes.c_void_p(seccomp.seccomp_init(0x7FFF0000))
        for number in map(seccomp.seccomp_syscall_resolve_name, calls.encode().split()):
            seccomp.seccomp_rule_add(rules, 0x00050000 | errno.ENOSYS, number, 0)
        seccomp.seccomp_load(rules)

    return load


def test_code_is_confined_where_namespaces_are_refused(tmp_path):
    (secret := tmp_path / "secret").write_text(MARKER)
    job = json.dumps([TRY, ["attempt('import json')", f"attempt('open(\"{secret}\")')"]])
    in_container = refusing("unshare setns mount pivot_root chroot clone3 bpf ptrace")
    options = {"input": job.encode(), "capture_output": True, "preexec_fn": in_container}
    assert json.loads(subprocess.run([sys.executable, "-c", RUN], **options).stdout) == [
        True,
        False,
    ]


def test_no_temporary_folder_is_an_outage_and_no_lost_vote(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    with pytest.raises(Outage, match="cannot be run"):
        test_results("", ["assert True"])


def test_a_system_that_cannot_confine_refuses(solvi):
    without_landlock = refusing("landlock_create_ruleset")
    spec = """
        models: {m: {url: "%s"}}
        generators: {code: {model: m, prompt: Write it., k: 2}}
        agreements: {best: {of: code, key: {call: solvi_cli.keys.test_results, with: {%s}}}}
        questions: {found: {expr: best_agreement > 0}}
    """
    row = {"tests": ["assert True"]}
    with ChatStub(f"open('{solvi.folder}/ran', 'w')") as stub:
        solvi.write("spec.yaml", spec % (stub.url, ""))
        refused = solvi.run(row, preexec_fn=without_landlock)
        assert (refused.code, stub.requests) == (4, []) and "sandbox: false" in refused.stderr
        solvi.write("spec.yaml", spec % (stub.url, "sandbox: false"))
        assert solvi.run(row, preexec_fn=without_landlock).code == 0
    assert (solvi.folder / "ran").exists()


def test_the_limit_counts_a_candidate_s_own_work():
    """Together they take over the limit on each processor, and none does alone."""
    code = "import time\ndef f():\n    while time.process_time() < 0.12: pass"
    processors = os.sched_getaffinity(0)
    job = "from concurrent.futures import ThreadPoolExecutor as Pool\n" + (
        f"import os; os.sched_setaffinity(0, [{min(processors)}])\n"
        "from solvi_cli.keys import passes_tests\n"
        f"run = lambda _: passes_tests({code!r}, ['f()'], seconds=0.5)\n"
        "assert all(Pool(10).map(run, range(10)))"
    )
    subprocess.run([sys.executable, "-c", job], check=True)


@pytest.mark.parametrize("waste", ["while True: pass", "import time; time.sleep(60)"])
def test_computing_and_sleeping_both_count(waste):
    with pytest.raises(TimeoutError, match=r"after 0\.2 s"):
        test_results(waste, ["assert True"], seconds=0.2)


def test_nothing_is_left_when_solvi_is_killed(tmp_path):
    code = "import os, time\nopen('pid', 'w').write(str(os.getpid()))\ntime.sleep(60)"
    with subprocess.Popen(
        [sys.executable, "-c", RUN], stdin=subprocess.PIPE, env={"TMPDIR": tmp_path}
    ) as parent:
        parent.stdin.write(json.dumps([code, ["assert True"]]).encode())
        parent.stdin.close()
        pid = eventually(lambda: "".join(path.read_text() for path in tmp_path.glob("*/pid")))
        parent.kill()
    eventually(lambda: not os.listdir(tmp_path))
    assert not os.path.exists(f"/proc/{pid}")


def test_whatever_the_code_leaves_is_removed(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    code = "import os\nfor _ in range(1500): os.mkdir('a'); os.chdir('a')"
    assert test_results(code, ["assert True"]) == [True] and not os.listdir(tmp_path)


def eventually(condition):
    for _ in range(3000):
        if found := condition():
            return found
        time.sleep(0.02)
    raise AssertionError("it never happened")
