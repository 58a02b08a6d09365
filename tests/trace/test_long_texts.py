"""A long text is stored once in its record, and comes back whole wherever it was."""

import copy
import json
import random

from solvi_cli.trace.long_texts import LONG, read_record, record_bytes


def test_five_long_replies_are_stored_once_each(solvi):
    rules = 'def reply(body): return f\'"{body.get("seed", 0) % 4}", é\\n\' * 50_000'
    solvi.write("rules.py", rules)
    solvi.write(
        "spec.yaml",
        """
        models: {m: {call: rules.reply}}
        generators: {drafts: {model: m, prompt: go, k: 5}}
        agreements: {draft: {of: drafts}}
        questions: {ok: {expr: draft_agreement > 0, returns: draft}}
        """,
    )
    value = solvi.run({}).answer["value"]
    assert solvi.decisions()[0]["answers"]["ok"]["value"] == value
    assert (solvi.folder / "traces.jsonl").stat().st_size < 4.1 * len(json.dumps(value))
    assert solvi("replay").json["ok"]
    assert solvi("explain", "traces.jsonl", "1").json["facts"]["draft"] == value
    assert solvi.run({}, flags=["--resume", "--facts"]).json["facts"]["draft"] == value


def test_any_record_comes_back_as_it_was():
    chance = random.Random(5)
    pool = ["".join(chance.choices('ab ,"\\\né𝄞', k=LONG + 500)) for _ in range(3)]

    def tree(depth):
        text = chance.choice(pool)
        texts = [
            text,
            text.strip(),
            f"Read: {text}\n",
            text[7:-90],
            text + pool[0],
            text + "\ud800",
        ]
        if depth == 0 or chance.random() < 0.3:
            return chance.choice([*texts, "short", 1, None, {"$copy": 0}])
        items = [tree(depth - 1) for _ in range(chance.randrange(4))]
        return items if chance.random() < 0.5 else {str(n): item for n, item in enumerate(items)}

    saved = 0
    for _ in range(60):
        record = {key: tree(3) for key in ("id", "input", "facts", "answers", "recorded")}
        before = copy.deepcopy(record)
        data = record_bytes(record)
        assert read_record(data) == record == before
        stored = json.loads(data)
        assert (stored["input"], stored["answers"]) == (record["input"], record["answers"])
        saved += "copies" in stored
    assert saved > 20
