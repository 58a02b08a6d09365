"""The ways in which HTTP lets a server frame a response, each cut into random pieces."""

import asyncio
import gzip
import json
import random

import pytest
import uvloop

from solvi_cli.models.faults import Fault
from solvi_cli.models.http import HttpTransport
from solvi_cli.models.request import Request
from solvi_cli.models.settings import ModelSettings

BODY = json.dumps({"choices": [{"message": {"content": "thé"}}]}, ensure_ascii=False).encode()
OK = b"HTTP/1.1 200 OK\r\n"


def sized(body, headers=b""):
    return OK + headers + b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


def chunked(*chunks):
    pieces = (b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks)
    return OK + b"Transfer-Encoding: chunked\r\n\r\n" + b"".join(pieces)


def ask(response, hangs_up, times=1, timeout=60):
    """The replies' texts, and the number of connections that the server saw end."""
    chance, ended = random.Random(3), []

    async def serve(reader, writer):
        while await reader.read(65536):
            rest = response
            while rest and not writer.is_closing():
                size = chance.randint(1, max(len(response) // 3, 1))
                writer.write(rest[:size])
                rest = rest[size:]
                await asyncio.sleep(0.001)
            if hangs_up:
                break
        writer.close()
        ended.append(writer)

    async def main():
        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            transport, texts = HttpTransport(ModelSettings(url=url, timeout=timeout)), []
            try:
                for _ in range(times):
                    texts += [reply.text for reply in await transport.attempt(Request("m", {}))]
                    await asyncio.sleep(0.02)
            finally:
                await transport.close()
                async with asyncio.timeout(60):
                    while not ended:
                        await asyncio.sleep(0.01)
            return texts, len(ended)

    return uvloop.run(main())


@pytest.mark.parametrize(
    "response",
    [
        sized(BODY),
        sized(gzip.compress(BODY), b"Content-Encoding: gzip\r\n"),
        chunked(b"\n", BODY[:9], BODY[9:], b""),
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n" + sized(BODY),
    ],
)
def test_one_connection_serves_many_requests(response):
    assert ask(response, hangs_up=False, times=5) == (["thé"] * 5, 1)


@pytest.mark.parametrize(
    "response", [b"HTTP/1.0 200 OK\r\n\r\n" + BODY, sized(BODY, b"Connection: close\r\n")]
)
def test_a_server_may_hang_up_after_each_response(response):
    assert ask(response, hangs_up=True, times=3)[0] == ["thé"] * 3


@pytest.mark.parametrize(
    ("response", "why"),
    [
        (sized(BODY + b" ")[:-1], "hung up"),
        (chunked(BODY), "hung up"),
        (b"", "hung up"),
        (b"SSH-2.0-OpenSSH\r\n", "not HTTP"),
        (sized(gzip.compress(b" " * (17 << 20)), b"Content-Encoding: gzip\r\n"), "over 16 MB"),
    ],
    ids=range(5),
)
def test_a_response_that_is_not_whole_is_a_fault(response, why):
    with pytest.raises(Fault, match=why):
        ask(response, hangs_up=True)


def test_an_attempt_hangs_up_once_its_time_is_over():
    with pytest.raises(Fault, match="timed out"):
        ask(sized(BODY)[:-1], hangs_up=False, timeout=0.5)
