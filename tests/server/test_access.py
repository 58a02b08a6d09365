"""Closed by default: tokens, their rights, and the Host header."""

import pytest
from served import TOKEN, Served

from solvi_cli.errors import SolviError
from solvi_cli.server.hosts import Hosts
from solvi_cli.server.tokens import Tokens


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_without_a_token_one_is_made_and_shown_but_not_logged(solvi, gated):
    with Served(solvi, "serve", env={"SOLVI_TOKEN": ""}) as server:
        assert server.url.startswith("http://127.0.0.1:") and len(server.token) >= 32
        assert server.run({"amount": 1}).status_code == 200
        for wrong in "", "Bearer", f"Basic {server.token}", f"Bearer {server.token[:-1]}":
            headers = {"Authorization": wrong}
            for path in "/", "/metrics", "/openapi.json", "/v1/reviews", f"/x?token={server.token}":
                assert server.get(path, headers=headers).status_code == 401, path
            assert server.run({"amount": 1}, headers=headers).status_code == 401
            assert server.get("/healthz", headers=headers).status_code == 200
        assert server.get(f"/{server.token}").status_code == 404
        assert server.get("/v1/run").headers["allow"] == "POST"
        assert server.get("/metrics", headers={"Host": "rebound.test"}).status_code == 421
    assert server.token not in server.stderr and len(solvi.decisions()) == 1


def test_each_further_token_has_one_right(solvi, gated):
    solvi.write("tokens", "# name, right, token\n\nshop decide t-shop\r\nAnn Lee review t-ann\n")
    env = {"SOLVI_METRICS_TOKEN": "t-metrics"}
    with Served(solvi, "serve", "--tokens", "tokens", env=env) as server:
        assert "token" not in server.announced
        tokens = TOKEN, "t-shop", "t-ann", "t-metrics"
        statuses = [server.run({"amount": 1}, headers=bearer(t)).status_code for t in tokens]
        assert statuses == [200, 200, 403, 403]
        assert {server.get("/metrics", headers=bearer(t)).status_code for t in tokens} == {200}
    assert [line.get("caller") for line in server.events("request")][:3] == [
        None,
        "shop",
        "Ann Lee",
    ]
    assert not any(token in server.stderr for token in tokens)


@pytest.mark.parametrize(
    "text", ["", "t-secret", "ann t-secret review", "a review t-secret\nb decide t-secret"]
)
def test_a_bad_file_of_tokens_is_refused_without_quoting_it(solvi, text):
    with pytest.raises(SolviError, match="tokens") as raised:
        Tokens(solvi.write("tokens", text))
    assert "t-secret" not in str(raised.value)


def test_host_names():
    local, named = Hosts("127.0.0.1", []), Hosts("0.0.0.0", ["Gate.example.com:443"])
    for host in b"localhost:80", b"LOCALHOST.", b"127.0.0.1:8000", b"[::1]:8000", b"[::1]":
        assert local.allow(host) and named.allow(host)
    for host in b"", b"other.test", b"localhost.other.test", b"127.0.0.1.other.test:80":
        assert not local.allow(host) and not named.allow(host)
    assert named.allow(b"gate.example.com") and Hosts("0.0.0.0", []).allow(b"other.test")
