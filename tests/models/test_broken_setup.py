"""A set-up that fails every row stops the batch and is named. A bad row costs only itself."""

import json
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import suppress

import pytest
from chat_stub import ChatStub, failure
from project import needs

NAMES = "IP:127.0.0.1,DNS:models.invalid"
RESUME = ["--resume"]


@pytest.fixture
def stub():
    with ChatStub() as server:
        yield server


def write_spec(solvi, url, k=None, rule="True", **model):
    spec = {
        "models": {"writer": ({"url": url} if url else {}) | model},
        "generators": {"text": {"model": "writer", "prompt": "{{ topic }}", "k": k}},
        "facts": {"fine": {"call": rule} if "." in rule else {"expr": rule}},
        "questions": {"use": {"expr": "fine", "returns": "text"}},
    }
    solvi.write("spec.yaml", json.dumps(spec))


def topics(count):
    return [{"topic": f"topic {number}"} for number in range(count)]


def statuses(result):
    return [row["answers"]["use"]["status"] for row in result.rows]


@pytest.mark.parametrize(
    ("fault", "k"),
    [
        (failure(400, "no good"), None),
        (failure(400, "no good: the context is exceeded"), 5),
        (failure(429, "no good", retry_after=0), 5),
        (failure(500, "no good", retry_after=0), None),
    ],
)
def test_a_server_that_fails_every_request_stops_the_batch_until_it_is_mended(
    solvi, stub, fault, k
):
    stub.respond = fault
    write_spec(solvi, stub.url, k)
    stopped = solvi.run(*topics(100))
    assert stopped.code == 4 and len(stub.requests) <= 48
    assert "no good" in stopped.stderr.partition("stopped:")[2]
    stub.respond = "mended"
    resumed = solvi.run(*topics(100), flags=RESUME)
    assert all(row["answers"]["use"]["value"] in ("mended", ["mended"] * 5) for row in resumed.rows)
    assert len(resumed.rows) == 100 and solvi("replay").json["ok"]


def test_bad_rows_cost_only_themselves_even_in_a_block_at_the_start(solvi, stub):
    faults = {"refused": failure(400, "no good"), "crashes": failure(500, retry_after=0)}
    stub.respond = lambda body: faults.get(body["messages"][0]["content"].split()[0], "ok")
    write_spec(solvi, stub.url)
    rows = [{"topic": f"{kind} {n}"} for kind in (*faults, "good") for n in range(20)]
    for flags in [], RESUME:
        result = solvi.run(*rows, flags=flags)
        assert statuses(result) == ["abstain"] * 40 + ["ok"] * 20 and "stopped" not in result.stderr
        assert ["outage" in row for row in result.rows] == [False] * 20 + [True] * 20 + [False] * 20


@pytest.mark.parametrize(
    ("refused", "message", "advice"),
    [
        ("seed", 'Unknown name "seed": Cannot find field.', "`extra_body: {seed: null}`"),
        ("seed", "Bad Request", "`extra_body: {seed: null}`"),
        ("temperature", "`temperature` is deprecated", "`extra_body: {temperature: null}`"),
        ("max_tokens", "max_tokens is too large", "`max_tokens`: lower it"),
        ("max_tokens", "Use 'max_completion_tokens', not 'max_tokens'", "`max_completion_tokens:`"),
    ],
)
def test_a_refused_parameter_is_named_and_leaves_no_majority_of_one(
    solvi, stub, refused, message, advice
):
    stub.respond = lambda body: failure(400, message) if refused in body else "ok"
    write_spec(solvi, stub.url, k=5, max_tokens=9)
    for flags in [], RESUME:  # the second time, the sample without a seed is not asked again
        result = solvi.run(*topics(1), flags=flags)
        assert (result.code, statuses(result)) == (4, ["abstain"]) and advice in result.stderr


def test_outages_of_a_part_stop_a_batch_that_pays_for_replies(solvi, stub):
    source = """
        import os
        from solvi_cli import Outage
        def fine(text):
            if "MENDED" not in os.environ:
                raise Outage("the warehouse is down")
            return True
        """
    solvi.write("rules.py", source)
    write_spec(solvi, stub.url, k=10, rule="rules.fine")
    stub.delay = 0.02
    stopped = solvi.run(*topics(30))
    assert stopped.code == 4 and len(stub.requests) <= 140  # the rows under way
    assert "rows in a row hit an outage: fine: the warehouse is down" in stopped.stderr
    stub.delay, mended = 0, {"MENDED": "1"}
    assert statuses(solvi.run(*topics(30), flags=RESUME, env=mended)) == ["ok"] * 30
    assert len(stub.requests) == 300
    assert solvi("replay", env=mended).json["ok"]


SERVICE = """
    import os, time, urllib.error, httpx
    def fine(how):
        if "MENDED" in os.environ:
            return True
        eval(how)
    def throw(error):
        raise error
    """
RECORDED = """
    facts: {fine: {call: rules.fine, recorded: true, timeout: 60}}
    questions: {use: {expr: fine}}
    """


def test_a_service_that_does_not_answer_is_an_outage_and_a_bug_is_not(solvi):
    solvi.write("rules.py", SERVICE)
    solvi.write("spec.yaml", RECORDED)
    errors = ["ConnectionResetError()", "TimeoutError()", "httpx.ConnectError('x')"]
    errors += ["httpx.ReadTimeout('x')", "urllib.error.URLError(ConnectionRefusedError())"]
    hows = [*(f"throw({error})" for error in errors), "1 / 0"]
    rows = [{"how": how} for how in hows]
    result = solvi.run(*rows)
    assert (result.code, ["outage" in row for row in result.rows]) == (4, [True] * 5 + [False])
    assert statuses(solvi.run(*rows, flags=RESUME, env={"MENDED": ""})) == ["ok"] * 6
    solvi.write("spec.yaml", RECORDED.replace("60", "0.2"))
    assert solvi.run({"how": "time.sleep(600)"}).code == 4


@pytest.mark.parametrize("flags", [[], ["--jobs", "2"]])
def test_rules_that_meet_only_outages_stop_and_resume_gets_past_a_block(solvi, flags):
    solvi.write("rules.py", SERVICE)
    solvi.write("spec.yaml", RECORDED)
    down = [{"how": "throw(ConnectionError())"}] * 1000
    stopped = solvi.run(*down, flags=flags)
    assert stopped.code == 4 and len(stopped.rows) < 200 and "stopped:" in stopped.stderr
    rows = down[:70] + [{"how": "0"}] * 5
    assert len(solvi.run(*rows, flags=[*flags, *RESUME]).rows) == 75


def test_an_sdks_timeouts_and_lost_connections_are_retried(solvi):
    source = """
        import httpx
        class APIConnectionError(Exception): pass
        class APITimeoutError(APIConnectionError): pass
        errors = {"a": APITimeoutError(), "b": APIConnectionError(), "c": httpx.ReadTimeout("")}
        def write(body):
            if error := errors.pop(body["messages"][0]["content"], None):
                raise error
            return "ok"
        """
    solvi.write("sdk.py", source)
    write_spec(solvi, None, call="sdk.write", concurrency=3)
    assert statuses(solvi.run(*({"topic": topic} for topic in "abc"))) == ["ok"] * 3


@pytest.fixture
def with_tls(solvi):
    """A server whose certificate is ca.pem."""
    key, certificate = solvi.folder / "key.pem", solvi.folder / "ca.pem"
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ["-keyout", key, "-out", certificate, "-addext", "subjectAltName=" + NAMES]
    subprocess.run(
        [shutil.which("openssl"), *make.split(), *files], check=True, capture_output=True
    )
    server, tls = ChatStub(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    with server:
        yield server


@needs("openssl")
def test_an_untrusted_certificate_names_the_variable_that_mends_it(solvi, with_tls):
    write_spec(solvi, with_tls.url.replace("http", "https"))
    for file in "", "absent.pem":
        result = solvi.run(*topics(1), env={"SSL_CERT_FILE": file})
        assert result.code == 4 and "SSL_CERT_FILE" in result.stderr
    assert solvi.run(*topics(1), env={"SSL_CERT_FILE": "ca.pem"}).code == 0


@needs("openssl")
def test_another_host_is_reached_at_the_address_that_answers_and_under_its_own_name(
    solvi, with_tls
):
    source = f"""
        import socket, uvloop
        async def resolve(loop, host, port, **_):
            dead = socket.socket()
            dead.bind(("127.0.0.1", 0))
            addresses = dead.getsockname(), {with_tls.server_address}
            if host == "127.0.0.1":
                addresses = [(host, port)]
            return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", each) for each in addresses]
        uvloop.Loop.getaddrinfo = resolve
        def fine(): return True
        """
    solvi.write("rules.py", source)
    env = {"SSL_CERT_FILE": "ca.pem", "https_proxy": "", "all_proxy": ""}
    for host, code in ("models.invalid", 0), ("other.invalid", 4):
        write_spec(solvi, f"https://{host}/v1", rule="rules.fine")
        assert solvi.run(*topics(1), env=env).code == code
    assert [request.headers["host"] for request in with_tls.requests] == ["models.invalid"]


@needs("openssl")
def test_tls_passes_through_a_proxy(solvi, with_tls):
    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            seen.extend(iter(self.rfile.readline, b"\r\n"))
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            with socket.create_connection(with_tls.server_address) as far, suppress(OSError):
                other = {self.connection: far, far: self.connection}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    seen = []
    with socketserver.TCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        write_spec(solvi, "https://models.invalid/v1", headers={"api-key": "not-for-the-proxy"})
        env = {"https_proxy": "http://%s:%d" % proxy.server_address, "no_proxy": ""}  # noqa: UP031
        assert solvi.run(*topics(1), env=env | {"SSL_CERT_FILE": "ca.pem"}).code == 0
    assert seen[0].startswith(b"CONNECT models.invalid:443") and b"api-key" not in b"".join(seen)


def test_other_hosts_are_reached_through_the_proxy_with_the_urls_credentials(solvi, stub):
    write_spec(solvi, "http://ann:s%40fe@models.invalid/v1")
    proxy = {"http_proxy": stub.url.removesuffix("/v1"), "no_proxy": ""}
    assert solvi.run(*topics(1), env=proxy).code == 0
    (request,) = stub.requests
    assert request.path == "http://models.invalid/v1/chat/completions"
    assert request.headers["authorization"] == "Basic YW5uOnNAZmU="


def test_samples_that_came_before_the_server_broke_decide_no_row(solvi, stub):
    stub.will_reply(*["early"] * 2)
    stub.respond = failure(400, "no good")
    write_spec(solvi, stub.url, k=5, concurrency=1, samples_per_request=1)
    with_two_of_five = solvi.run(*topics(1))
    assert (with_two_of_five.code, statuses(with_two_of_five)) == (4, ["abstain"])
    stub.respond = lambda body: failure(400, "no good") if body.get("seed") == 4 else "late"
    resumed = solvi.run(*topics(1), flags=RESUME)
    assert resumed.answer["value"] == ["early", "early", "late", "late", None]
