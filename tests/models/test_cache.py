"""Replies on disk: whose they are, how they are stored, exported and erased."""

import json
import random
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from chat_stub import ChatStub
from project import ROOT

from solvi_cli.models import cache_files
from solvi_cli.models.cache import Cache
from solvi_cli.models.cache_erasure import erase_replies
from solvi_cli.models.cache_export import recording_lines
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.settings import ModelSettings

SPEC = """
models:
  writer: {url: "${URL:-}", model: m1, headers: {X-Slot: "${SLOT:-a}", X-Key: "${KEY:-1}"}}
generators: {text: {model: writer, prompt: "{{ topic }}"}}
questions: {use: {expr: "True", returns: text}}
"""
TEA, CACHED = {"topic": "tea"}, ["--cache", "cache"]


def open_cache(folder, url="http://a/v1", **settings):
    return Cache(folder, ModelSettings(url=url, **settings), "", offline=False)


def request(text):
    return Request("m", {"messages": text})


def on_disk(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


def test_each_server_gets_its_own_replies_and_no_url_gets_the_latest(solvi):
    solvi.write("spec.yaml", SPEC)

    def value(*flags, **env):
        return solvi.run(TEA, flags=[*CACHED, *flags], env=env).answer.get("value")

    with ChatStub("first") as first, ChatStub("second") as second:
        assert (value(URL=first.url), value(URL=second.url)) == ("first", "second")
        assert (value(URL=first.url + "/", KEY="a-new-key"), len(first.requests)) == ("first", 1)
    assert (value("--offline"), value("--offline", URL=first.url, SLOT="b")) == ("second", None)


@pytest.mark.parametrize(
    ("url", "same"),
    [
        ("HTTP://me:secret@LocalHost:80/v1/?v=1&api-key=2", True),
        ("http://127.0.0.1/v1/chat/completions?v=1", True),
        ("http://localhost:81/v1?v=1", False),
        ("http://localhost/other/v1?v=1", False),
        ("http://localhost/v1?v=2", False),
    ],
)
def test_a_server_is_known_by_its_address_less_credentials(tmp_path, url, same):
    open_cache(tmp_path, "http://localhost/v1?v=1").put(request("a"), Reply("kept"))
    assert (open_cache(tmp_path, url).get(request("a")) is not None) == same


@pytest.mark.parametrize("golden", ["cache-v1", "cache-v2"])
def test_stored_formats_answer_and_become_recordings(solvi, golden):
    shutil.copytree(ROOT / "tests/golden" / golden, solvi.folder / "cache")
    solvi.write("spec.yaml", SPEC)
    assert solvi.run(TEA, flags=[*CACHED, "--offline"]).answer["value"] == "Assam"
    solvi.write("spec.yaml", SPEC.replace("model: m1", "model: m1, recording: replies.jsonl"))
    joined = subprocess.check_output("cat cache/*/*.json", shell=True, cwd=solvi.folder)
    for recording in solvi("export-cache", "cache").stdout.encode(), joined:
        solvi.write("replies.jsonl", recording)
        assert solvi.run(TEA).answer["value"] == "Assam"


def test_exporting_nothing_is_an_error(solvi):
    result = solvi("export-cache", ".")
    assert (result.code, "holds no reply" in result.stderr) == (2, True)


def test_any_replies_come_back_as_files_fill_up_tear_and_are_erased_from(tmp_path, monkeypatch):
    monkeypatch.setattr(cache_files, "_FULL_BYTES", 600)
    chance, cache = random.Random(1), open_cache(tmp_path)
    pieces = ["a", "\n", '"key":"', "é", "\u2028", "\ud800", "\\", "x" * 700]
    texts = [f"<{n}>" + "".join(chance.choices(pieces, k=chance.randrange(4))) for n in range(1500)]
    gone = [{"input": n, "recorded": {"": {request(n).key[:32]: {}}}} for n in range(0, 700, 7)]
    for n in range(700):
        cache.put(request(n), Reply(texts[n]))
    for file in chance.sample(cache_files.format_2_files(tmp_path), 50):
        with file.open("ab") as torn:
            torn.write(b'{"version":2,"key":"12","reply":{"text":"<torn>')
    with ThreadPoolExecutor(4) as threads:
        erased = threads.submit(erase_replies, tmp_path, gone)
        list(threads.map(lambda n: cache.put(request(n), Reply(texts[n])), range(700, 1500)))
    kept = {n: text for n, text in enumerate(texts) if n >= 700 or n % 7}
    assert {n: reply.text for n in range(1500) if (reply := cache.get(request(n)))} == kept
    assert erased.result() == 100
    assert b"<torn>" not in on_disk(tmp_path) and b"<693>" not in on_disk(tmp_path)
    exported = [json.loads(line)["reply"]["text"] for line in recording_lines(tmp_path)]
    assert sorted(exported) == sorted(kept.values())


def test_the_first_answer_stands_and_refusals_do_not_pile_up(tmp_path):
    cache = open_cache(tmp_path)
    for _ in range(3):
        cache.put(request("a"), Reply(invalid="no"))
    assert (cache.get(request("a")), on_disk(tmp_path).count(b"\n")) == (None, 1)
    assert [cache.put(request("a"), Reply(text)).text for text in "12"] == ["1", "1"]


def test_erasure_finds_a_functions_replies_and_embeddings_in_format_1(tmp_path):
    replies = {"aa": {"text": "alice"}, "bb": {"text": "bob"}, "cc": {"vectors": [[0.125]]}}
    for start, reply in replies.items():
        (tmp_path / start).mkdir()
        entry = {"version": 1, "key": start * 32, "reply": reply}
        (tmp_path / start / f"{start * 32}.json").write_text(json.dumps(entry))
    (tmp_path / "bb" / "draft.tmp").write_text('{"reply": {"text": "alice')
    erase_replies(tmp_path, [{"input": {}, "recorded": {"text": {"f" * 32: replies["aa"]}}}])
    assert [file.parent.name for file in tmp_path.glob("*/*")] == ["bb"]
