"""A spec that runs another, once or for each item."""

import json

import pytest
from chat_stub import ChatStub, completion, failure
from document_samples import pdf
from served import Served

import solvi_cli

INNER = """
    inputs: {text: str, tone: {type: str, default: plain}}
    models:
      m: {url: "${URL}", retries: 0, concurrency: 4, max_tokens: 10, price: {input: 1, output: 1}}
    generators:
      label: {model: m, prompt: "{{ tone }} {{ text }}"}
    checks:
      short: {expr: "len(label) < 20", hard: true}
    questions:
      labelled: {expr: "True", returns: label}
"""
OUTER = """
    inputs: {document: str}
    facts: {sections: {expr: "document.split('|')"}}
    uses:
      labels: {spec: inner/spec.yaml, each: {text: sections}}
    questions:
      all: {expr: "True", returns: labels}
"""


@pytest.fixture
def stub(solvi, monkeypatch):
    with ChatStub(lambda body: body["messages"][0]["content"].upper()) as stub:
        monkeypatch.setenv("URL", stub.url)
        solvi.write("inner/spec.yaml", INNER)
        solvi.write("spec.yaml", OUTER)
        yield stub


def edit(solvi, name, old, new):
    text = (solvi.folder / name).read_text()
    assert old in text
    solvi.write(name, text.replace(old, new))


def test_items_run_side_by_side_and_every_audit_sees_into_them(solvi, stub):
    stub.gather(4)
    letters = "abcdefgha"
    rows = {"document": "|".join(letters)}, {"document": "x|far too long a section"}
    good, bad = solvi.run(*rows, flags=["--facts"]).rows
    assert good["answers"]["all"]["value"] == [f"PLAIN {letter.upper()}" for letter in letters]
    assert (len(stub.requests), stub.most_in_flight) == (10, 4)  # equal items are asked once
    assert "1 of 2 items abstained; item 1: hard check short" in bad["answers"]["all"]["why"]
    statuses = [answers["labelled"]["status"] for answers in bad["facts"]["labels_results"]]
    assert (statuses, "labels" in bad["facts"]) == (["ok", "abstain"], False)

    explained = solvi("explain", "traces.jsonl", bad["record"]).json
    item = explained["inner"][0]["items"][1]
    assert item["prompts"][0]["samples"][0]["text"] == "PLAIN FAR TOO LONG A SECTION"
    assert (item["checks"][0]["result"], item["outcome"]) == ("false", "escalated")
    assert (explained["cost"]["replies"], explained["other_replies"]) == (2, [])
    assert (
        "Inner decision labels[1]"
        in solvi("explain", "traces.jsonl", bad["record"], "--text").stdout
    )
    assert solvi("replay").json["ok"]

    edit(solvi, "inner/spec.yaml", "< 20", "< 30")
    (mismatch,) = (replayed := solvi("replay").json)["mismatches"]
    assert (mismatch["step"], replayed["changed"]) == (
        "labels[1]/short",
        ["labels", "labels/short"],
    )
    assert [flip["step"] for flip in solvi("diff").json["flipped"]] == ["labels[1]/short"]
    edit(solvi, "inner/spec.yaml", "{{ tone }} ", "")
    assert {m["step"] for m in solvi("replay").json["mismatches"]} == {"labels[0]/label"}
    assert "labels[0]/label needs a reply" in solvi("diff").json["undecidable"][0]["why"]
    assert len(stub.requests) == 10


def test_items_share_the_budget_and_resume_pays_for_none_twice(solvi, stub):
    edit(solvi, "spec.yaml", "returns: labels}", "returns: labels_results}")
    row = {"document": "a|b|c|d|e|f"}
    assert (solvi.run(row, flags=["--offline"]).code, stub.requests) == (4, [])
    stopped = solvi.run(row, flags=["--max-requests", 2])
    assert (stopped.code, stopped.answer["status"], len(stub.requests)) == (4, "abstain", 2)
    resumed = solvi.run(row, flags=["--resume", "--jobs", 2, "--cache", "cache"])
    assert (resumed.code, len(stub.requests)) == (0, 6)
    assert solvi("replay").json["ok"]
    edit(solvi, "inner/spec.yaml", "< 20", "< 2")
    assert "abstain" in solvi.run(row, flags=["--resume", "--cache", "cache"]).stdout
    erased = solvi("erase", "traces.jsonl", "--where", f"document={row['document']}")
    assert erased.code == 0 and "PLAIN" not in solvi("export-cache", "cache").stdout


def test_one_items_outage_is_the_rows(solvi, stub):
    stub.respond = lambda body: failure(500) if "down" in json.dumps(body) else "fine"
    result = solvi.run({"document": "a|down"}, flags=["--facts"])
    assert (result.code, list(result.json["facts"])) == (4, ["sections"])
    assert "labels: item 1: label:" in result.json["outage"]


def test_estimate_counts_known_items_and_bounds_unknown_ones(solvi, stub):
    solvi.write("rows.jsonl", [{"document": "a|b|c"}, {"document": "d"}, {}])
    found = solvi("estimate", "spec.yaml", "rows.jsonl").json
    assert (found["requests"], found["output_tokens"], found["notes"]) == (4, 40, [])
    solvi.write(
        "spec.yaml",
        """
        include: inner/spec.yaml
        generators: {parts: {model: m, prompt: "{{ text }}", schema: {type: array}}}
        uses: {labels: {spec: inner, each: {text: parts}, max_items: 7}}
        questions: {labelled: {expr: "True", returns: labels}}
        """,
    )
    found = solvi("estimate", "spec.yaml", "-", stdin='{"text": "a"}').json
    assert (found["requests"], list(found["models"])) == (2 + 7, ["m"])
    assert ("max_items" in found["notes"][-1], stub.requests) == (True, [])


def test_inputs_come_by_name_in_step_and_with_their_types(solvi):
    solvi.write(
        "line.yaml",
        """
        inputs: {price: decimal, count: int, rate: decimal, day: date, fee: {type: int, default: 1}}
        facts: {sum: {expr: "price * count * rate + fee + day.day"}}
        questions:
          summed: {expr: "True", returns: sum}
          large: {expr: "sum > 10"}
        """,
    )
    solvi.write(
        "spec.yaml",
        """
        uses:
          sums:
            spec: line.yaml
            question: summed
            each: {price: prices, count: counts}
            reads: {day: date}
            with: {rate: 1.10}
            max_items: 3
          one:
            {spec: line.yaml, question: large, with: {price: 1, count: 1, rate: 1, day: 2026-01-20}}
        questions:
          all: {expr: "one == one_results['large']['answer'] == 'yes'", returns: sums}
        """,
    )
    row = {"prices": ["0.10", 2], "counts": [1, "3"], "date": "2026-01-02"}
    changes = [
        ({}, ["3.1100", "9.60"]),
        ({"fee": "0"}, ["2.1100", "8.60"]),
        ({"prices": [], "counts": []}, []),
        ({"counts": [1]}, "differ in length: 'prices' has 2, 'counts' has 1"),
        ({"counts": [1, "many"]}, "item 1: the input count: 'many' is not an int"),
        ({"counts": [1] * 4}, "'counts' has 4 items, and `max_items` is 3"),
        ({"date": None}, "the input 'date' is missing"),
    ]
    results = solvi.run(*(row | change for change, _ in changes)).rows
    for result, (_, wanted) in zip(results, changes, strict=True):
        answer = result["answers"]["all"]
        assert wanted in answer["why"] if isinstance(wanted, str) else answer["value"] == wanted
    assert solvi("replay").json["ok"]


def test_an_inner_loop_runs_and_its_last_try_is_no_answer(solvi, stub):
    edit(solvi, "inner/spec.yaml", "hard: true}", "hard: true, then: {labelled: no}}")
    edit(solvi, "inner/spec.yaml", "questions:", "refine: {proposer: label, rounds: 2}\nquestions:")
    stub.respond = lambda body: "ok" if len(body["messages"]) > 1 and "a" in (
        body["messages"][0]["content"].split()) else "x" * 30  # fmt: skip
    mended, hopeless = solvi.run({"document": "a"}, {"document": "a|b"}).rows
    assert mended["answers"]["all"]["value"] == ["ok"]
    assert "item 1: not accepted after 2 round(s)" in hopeless["answers"]["all"]["why"]
    assert solvi("replay").json["ok"]
    assert solvi("estimate", "spec.yaml", "rows.jsonl").json["requests"] == 6


def test_nested_searches_keep_their_own_winners_in_every_round(solvi):
    solvi.write(
        "divisor.yaml",
        """
        checks: {divides: {expr: "n % d == 0", hard: true}}
        questions: {found: {expr: "True", returns: d}}
        search: {space: [2, 3, 5, 7], into: d}
        """,
    )
    solvi.write(
        "group.yaml",
        "uses: {ds: {spec: divisor.yaml, each: {n: group}}}\n"
        "questions: {q: {expr: 'True', returns: ds}}",
    )
    solvi.write(
        "spec.yaml",
        """
        facts: {groups: {expr: "[[49, 25], [9]] if feedback else [[4, 9], [25]]"}}
        uses: {found: {spec: group.yaml, each: {group: groups}}}
        checks: {odd: {expr: "found[0][0] % 2 == 1", hard: true}}
        questions: {q: {expr: "True", returns: found}}
        refine: {rounds: 2}
        """,
    )
    assert solvi.run({"id": 1}).answer["value"] == [[7, 5], [3]]
    assert solvi("replay").json["ok"]
    assert solvi("explain", "traces.jsonl", "1", "--text").stdout.count("Inner decision ds[") == 6
    edit(solvi, "divisor.yaml", "[2, 3, 5, 7]", "[2, 3, 5, 49]")
    assert [flip["step"] for flip in solvi("diff").json["flipped"]] == ["found[0]/ds[0]/found"]


def test_a_reworded_why_is_no_difference(solvi):
    solvi.write("rules.py", "import os\ndef ok(n): raise ValueError(os.environ['WORDS'])")
    solvi.write("inner.yaml", "questions: {q: {rule: rules.ok}}")
    solvi.write(
        "spec.yaml",
        "uses: {u: {spec: inner.yaml, each: {n: ns}}}\nquestions: {q: {expr: 'bool(u_results)'}}",
    )
    solvi.run({"ns": [1]}, env={"WORDS": "one way"})
    assert solvi("replay", env={"WORDS": "another"}).json["ok"]


def test_an_inner_mask_applies_once_and_before_the_outer_trace(solvi):
    solvi.write("rules.py", "def mask(value): return value.replace('secret', '') + '!'")
    solvi.write(
        "inner.yaml",
        "inputs: {text: {type: str, mask: rules.mask}}\n"
        "questions: {q: {expr: 'True', returns: text}}",
    )
    spec = """
        inputs: {text: str, texts: list, n: int}
        facts: {upper: {expr: "'zsecret'[:n]"}}
        uses:
          a: {spec: inner.yaml}
          b: {spec: inner.yaml}
          c: {spec: inner.yaml, each: {text: texts}}
          d: {spec: inner.yaml, reads: {text: upper}}
        questions: {q: {expr: "[a, b, c, d] == ['x!', 'x!', ['y!'], 'z!']"}}
    """
    solvi.write("spec.yaml", spec)
    assert solvi.run({"text": "xsecret", "texts": ["ysecret"], "n": 9}).answer["answer"] == "yes"
    assert "secret" not in (solvi.folder / "traces.jsonl").read_text()
    assert solvi("replay").json["ok"]
    solvi.write("spec.yaml", spec.replace("n: int", "n: any"))
    assert "comes from 'n'; the trace would hold that" in solvi("check").stderr


def test_an_inner_ready_mask_applies_to_what_a_computed_fact_comes_from(solvi):
    solvi.write(
        "inner.yaml",
        "inputs: {text: {type: str, mask: solvi_cli.masks.personal}}\n"
        "questions: {q: {expr: len(text) > 1, returns: text}}",
    )
    solvi.write("rules.py", "def notes(order): return {'note': f'call jo@x.org on {order}'}")
    solvi.write(
        "spec.yaml",
        """
        inputs: {thread: str, order: int}
        facts:
          notes: {call: rules.notes, recorded: true}
          lines: {expr: "[*thread.splitlines(), notes['note']][:3]"}
        uses: {seen: {spec: inner.yaml, each: {text: lines}}}
        questions: {q: {expr: "order == 7", returns: seen}}
        """,
    )
    good, key = solvi.run(
        *({"thread": t, "order": 7} for t in ("hi\nI am jo@y.org", "jo@z.org"))
    ).rows
    assert good["answers"]["q"]["value"] == ["hi", "I am [email]", "call [email] on 7"]
    assert "give that its own `mask:`" in key["error"]
    assert "jo@" not in (solvi.folder / "traces.jsonl").read_text()
    assert solvi("replay").json["ok"]
    assert [warning["kind"] for warning in solvi("check").json["warnings"]] == ["no-among-values"]


def test_inner_secrets_stay_out_of_the_trace(solvi):
    solvi.write(
        "inner.yaml",
        """
        facts:
          url: {expr: "'postgresql://me:' + 'made-pass' + 'word-77@db/x'"}
          echo: {expr: "token + own", with: {own: "${INNER_TOKEN}"}}
        questions: {q: {expr: "bool(url) and echo == 'outer-marker-1inner-marker-2'.lower()"}}
        """,
    )
    solvi.write(
        "spec.yaml",
        "uses: {u: {spec: inner.yaml, with: {token: '${OUTER_TOKEN}'}}}\nquestions: {q: {expr: u}}",
    )
    env = {"OUTER_TOKEN": "outer-marker-1", "INNER_TOKEN": "inner-marker-2"}
    assert solvi.run({}, env=env).answer["answer"] == "yes"
    trace = (solvi.folder / "traces.jsonl").read_text()
    assert "marker" not in trace and "made-password" not in trace
    assert solvi("replay").json["ok"]


def test_a_merged_quote_keeps_its_page_up_to_the_table(solvi, stub):
    stub.respond = lambda body: '{"quote": "The fee is due."}'
    edit(
        solvi, "inner/spec.yaml", '{{ text }}"', '{{ text }}", quotes: {text: text, fields: quote}'
    )
    solvi.write(
        "spec.yaml",
        """
        inputs: {file: document}
        facts:
          sections: {expr: "[page for page in file.pages if 'fee' in page]"}
          merged: {expr: "{'first': labels[0]['quote'], 'last': labels[-1]['quote']}"}
        uses: {labels: {spec: inner, each: {text: sections}}}
        questions: {q: {expr: "True", returns: merged}}
        """,
    )
    solvi.write("in/a.pdf", pdf("Cover", "A. The fee is due.", "Terms", "B. The fee is\ndue."))
    solvi("run", "spec.yaml", "in", "-o", "out.csv")
    text = (solvi.folder / "out.csv").read_text()
    assert "first,first.page,last,last.page" in text and "due.,2,The fee is due.,4" in text
    evidence = solvi.decisions()[0]["answers"]["q"]["evidence"]
    assert [(e["field"], e["page"]) for e in evidence] == [
        ("labels.0.quote", 2),
        ("labels.1.quote", 4),
    ]

    edit(
        solvi, "spec.yaml", "labels[0]['quote']", "labels_results[0]['labelled']['value']['quote']"
    )
    edit(solvi, "spec.yaml", ", 'last': labels[-1]['quote']", "")
    first = solvi("run", "spec.yaml", "in").answer["evidence"][0]
    assert (first["field"], first["page"]) == ("labels_results.0.labelled.value.quote", 2)


def test_documents_that_items_open_are_recorded_and_watched(solvi):
    solvi.write("inner.yaml", "inputs: {file: document}\nquestions: {q: {expr: \"'fee' in file\"}}")
    solvi.write(
        "spec.yaml",
        "uses: {u: {spec: inner.yaml, each: {file: files}}}\n"
        "questions: {q: {expr: 'True', returns: u}}",
    )
    one, two = solvi.write("a/x.txt", "a fee"), solvi.write("b/x.txt", "none")
    row = {"files": ["a/x.txt", "b/x.txt"]}
    assert solvi.run(row).answer["value"] == ["yes", "no"]
    two.write_text("another fee")
    assert solvi.run(row, flags=["--resume"]).answer["value"] == ["yes", "yes"]
    one.unlink()
    assert solvi("replay").json["ok"]


def test_each_folders_classes_come_back_as_themselves(solvi):
    code = "from dataclasses import dataclass\n@dataclass\nclass Item:\n    {0}: int\n"
    code += "def make(n): return Item(n)\n"
    solvi.write("rules.py", code.format("outer"))
    solvi.write("inner/rules.py", code.format("inner"))
    solvi.write(
        "inner/spec.yaml", "facts: {i: rules.make}\nquestions: {q: {expr: 'True', returns: i}}"
    )
    spec = solvi.write(
        "spec.yaml",
        """
        facts: {own: rules.make, both: {expr: "[own, theirs]"}}
        uses: {theirs: {spec: inner}}
        questions: {q: {expr: "True", returns: both}}
        """,
    )
    with solvi_cli.load(spec) as loaded:
        own, theirs = loaded.run({"n": 3})["answers"]["q"]["value"]
    assert (own.outer, theirs.inner) == (3, 3)


def test_an_inner_guarantee_holds_while_the_outer_one_is_calibrated(solvi):
    guarded = "questions: {q: {expr: '%s', guarantee: {signal: score, max_risk: 0.2}}}"
    solvi.write("inner.yaml", guarded % "True")
    solvi.write("spec.yaml", "uses: {u: {spec: inner.yaml}}\n" + guarded % "u")
    solvi.write("rows.jsonl", [{"score": n, "expected": {"q": "yes"}} for n in range(30)])

    def answered():
        with solvi_cli.load(
            solvi.folder / "spec.yaml", trace=solvi.folder / "traces.jsonl"
        ) as loaded:
            return loaded.run({"score": 25})["answers"]["q"]

    assert solvi("calibrate", "spec.yaml", "rows.jsonl").json["q"]["answered"] == 0
    assert solvi("calibrate", "inner.yaml", "rows.jsonl").code == 0
    assert solvi("calibrate", "spec.yaml", "rows.jsonl").code == 0
    assert answered()["status"] == "ok"
    solvi.write("rows.jsonl", [{"score": n, "expected": {"q": "yes"}} for n in range(10, 50)])
    solvi("calibrate", "inner.yaml", "rows.jsonl")
    assert "stale calibration" in answered()["why"]
    (solvi.folder / "inner.calibration.json").unlink()
    assert solvi("replay").json["ok"]


def test_check_and_test_look_inside(solvi, stub):
    edit(solvi, "inner/spec.yaml", "checks:", "facts: {idle: {expr: '1'}}\nchecks:")
    found = solvi("check", "--graph", "--json").json
    assert [warning["where"] for warning in found["warnings"]] == ["inner/spec.yaml:6"]
    assert 'subgraph n2["labels: spec.yaml"]' in found["graph"] and '"short"' in found["graph"]
    cases = [{"document": "a", "expected": {"all": "yes"}}]
    solvi.write("cases.jsonl", cases)
    assert solvi("test", "spec.yaml", "cases.jsonl").json["never_false"] == ["labels/short"]
    solvi.write("cases.jsonl", [{"document": "a" * 30, "expected": {"all": {"status": "abstain"}}}])
    assert solvi("test", "spec.yaml", "cases.jsonl").json["never_false"] == []


@pytest.mark.parametrize(
    ("entry", "inner", "message"),
    [
        ("{spec: nowhere.yaml}", "", "spec.yaml:2: there is no file"),
        ("{spec: spec.yaml}", "", "spec.yaml:2: a cycle: "),
        ("{spec: b.yaml}", "uses: {v: {spec: spec.yaml}}", "b.yaml -> "),
        ("{spec: b.yaml}", "facts: {f: {exp: x}}", "b.yaml:2: unknown key 'exp'"),
        ("{spec: b.yaml}", "", "several questions (q, r); name one"),
        ("{spec: b.yaml, question: qq}", "", "has no question 'qq'; did you mean 'q'?"),
        ("{spec: b.yaml, question: q, each: {txt: a}}", "", "no input 'txt'; did you mean 'text'"),
        ("{spec: b.yaml, question: q, each: {text: a}, with: {text: 1}}", "", "in both `each`"),
        ("{spec: b.yaml, question: q}", "", "spec.yaml:2: uses.u reads 'text', which nothing"),
    ],
)
def test_mistakes_are_spec_errors(solvi, entry, inner, message):
    solvi.write("b.yaml", f"questions: {{q: {{expr: text}}, r: {{expr: text}}}}\n{inner}")
    spec = f"inputs: {{a: list}}\nuses: {{u: {entry}}}\nquestions: {{q: {{expr: u}}}}"
    with pytest.raises(solvi_cli.SolviError) as raised:
        solvi_cli.load(solvi.write("spec.yaml", spec))
    assert message in str(raised.value)


def test_a_deadline_stops_the_items(solvi, stub):
    stub.respond = lambda body: completion("ok", delay=0 if "quick" in json.dumps(body) else 30)
    with solvi_cli.load(solvi.folder / "spec.yaml", trace=solvi.folder / "traces.jsonl") as loaded:
        loaded.run({"document": "quick"})
        result = loaded.run({"document": "quick|" + "|".join(map(str, range(50)))}, timeout=1)
    assert "timeout" in result["outage"] and len(stub.requests) < 10


def test_a_server_opens_the_specs_own_files_and_no_callers(solvi):
    solvi.write("rules.py", "def read(own, theirs): return own.read_text() + theirs.read_text()")
    solvi.write("own.txt", "own")
    solvi.write("private.txt", "private")
    solvi.write(
        "inner.yaml",
        """
        inputs: {own: path, theirs: {type: path, default: own.txt}}
        facts: {text: rules.read}
        questions: {q: {expr: "True", returns: text}}
        """,
    )
    solvi.write(
        "spec.yaml",
        """
        inputs: {own: {type: path, default: own.txt}, names: list}
        uses: {texts: {spec: inner.yaml, each: {theirs: names}}}
        questions: {q: {expr: "True", returns: texts}}
        """,
    )
    with Served(solvi, "serve") as server:
        assert server.run({"names": [None]}).json()["answers"]["q"]["value"] == ["ownown"]
        refused = server.run({"names": ["private.txt"]})
    assert refused.status_code != 200 and "may not open" in refused.text
