"""Markers are planted, every command is run, and no file or output may hold one.

To cover a new command, add a line to STEPS. To plant a new kind of secret, add it to MARKERS and
put it into the spec, the rows or the environment.
"""

import base64
import gzip
import json
import re
import shlex
import stat
import zipfile
from functools import partial

from chat_stub import ChatStub, failure
from project import Outcome
from served import Served

from solvi_cli.cli.app import COMMANDS

MARKERS = {
    "API_KEY": "sk-marker-0a1b2c3d4e5f",
    "HEADER": "marker-header-6a7b8c9d",
    "AZURE_SEARCH": "marker-extra-body-1122",
    "GH_PAT": "ghp_marker_constant_3344",
    "default password": "marker-default-5566",
    "row password": "marker-row-7788",
    "card": "4111111111111111",
    "email": "marker.person@example.com",
}
SPEC = """
    name: leaks
    inputs:
      ticket: {type: str, mask: solvi_cli.masks.personal}
      database: {type: str, default: "${DATABASE_URL}"}
    models:
      m:
        url: ${URL}
        model: stub
        retries: 0
        price: {input: 1, output: 1}
        api_key_env: API_KEY
        headers: {x-tenant-key: "${HEADER}"}
        extra_body: {authentication: {key: "${AZURE_SEARCH}"}}
    facts:
      texts: {expr: "[ticket]"}
      account: {call: rules.account, with: {token: "${GH_PAT}"}}
      broken: {call: rules.broken, with: {token: "${GH_PAT}"}}
    uses:
      inner: {spec: inner.yaml, each: {text: texts}, with: {token: "${GH_PAT}"}}
    generators:
      drafts: {model: m, prompt: "{{ ticket }}", k: 2}
    agreements:
      reply: {of: drafts, key: rules.key}
    checks:
      written: {expr: "len(reply) > 0", hard: true}
    questions:
      team:
        options: [billing, other]
        decider: {call: rules.team, about: ticket, memory: {}}
        guarantee: {signal: confidence, max_risk: 0.5, spot_check: 1}
      send: {expr: "bool(account)", returns: reply}
      escalate: {expr: broken}
      composed: {expr: "bool(inner_results)"}
    refine: {proposer: drafts, question: send, rounds: 1}
    search: {space: {domains: {option: [1, 2]}}, question: send}
"""
INNER = """
    models: {own: {call: rules.reply}}
    facts: {account: {call: rules.account, reads: {ticket: text}}}
    generators: {told: {model: own, prompt: "{{ text }} {{ database }}"}}
    questions: {q: {expr: "bool(told)", returns: account}}
"""
RULES = """
    def reply(body): return "noted"
    def account(database, token, ticket):
        if "no account" in ticket: raise ValueError(f"{database} {token}")
        return {"database": database, "token": token}
    def broken(database, token, ticket): raise ValueError(f"{database} {token!r} {ticket}")
    def key(candidate, database): return [candidate, database]
    def team(ticket, account):
        if "no team" in ticket: raise ValueError(account)
        return {"billing": 0.8, "other": 0.2}
"""
# Each command line, and the exit codes that show that it did its work. {record} is a decision's.
DECIDED = (0, 3)
STEPS = [
    ("init --into starter", [0]),
    ("schema", [0]),
    ("check spec.yaml", [0]),
    ("estimate spec.yaml rows.jsonl", [0]),
    ("prompts spec.yaml rows.jsonl", [0]),
    ("memory add spec.yaml rows.jsonl", [0]),
    ("memory add spec.yaml bad.jsonl", [2]),
    ("memory list spec.yaml", [0]),
    ("calibrate-memory spec.yaml", [0, 1]),
    ("calibrate spec.yaml rows.jsonl", [0, 1]),
    ("ask spec.yaml rows.jsonl --facts --cache cache", DECIDED),
    ("ask spec.yaml rows.jsonl --resume --keep ticket --keep database -o results.csv", DECIDED),
    ("ask spec.yaml bad.jsonl", [2]),
    ("refine spec.yaml rows.jsonl --facts --jobs 2", DECIDED),
    ("search spec.yaml rows.jsonl --facts", DECIDED),
    ("run spec.yaml rows.jsonl -o results.xlsx", DECIDED),
    ("test spec.yaml rows.jsonl --junit junit.xml --markdown summary.md", [0, 1]),
    ("evaluate spec.yaml rows.jsonl --question team --by ticket --against spec.yaml", [0]),
    ("evaluate spec.yaml rows.jsonl --by database --html scores.html --markdown scores.md", [0]),
    ("tune spec.yaml rows.jsonl --within 0.5 --question send -o tuned.yaml --html t.html", [0]),
    ("serve spec.yaml --shadow spec.yaml --cache cache", [0]),
    ("mcp spec.yaml", [0]),
    ("verify traces.jsonl", [0]),
    ("replay traces.jsonl", [0]),
    ("diff traces.jsonl --junit diff.xml", [0]),
    ("explain traces.jsonl {record}", [0]),
    ("correct traces.jsonl {record} --answer other --question team --by me", [0]),
    ("review traces.jsonl", [0, 3]),
    ("review traces.jsonl --export waiting.csv", [0]),
    ("review traces.jsonl --web", [0]),
    ("report traces.jsonl -o report.html", [0]),
    ("monitor spec.yaml --trace traces.jsonl --dry-run", [0, 1]),
    ("export-cache cache", [0]),
    ("erase traces.jsonl --id r2 --cache cache", [0]),
]
# They hold nothing of the rows, and are meant to be committed.
PUBLIC = ("starter/", "__pycache__/", "spec.calibration.json", "tuned.yaml")


def test_every_command_has_a_step():
    commands = {name for panel in COMMANDS.values() for name in panel}
    assert commands - {line.split()[0] for line, _ in STEPS} == set()


def test_no_marker_is_in_any_file_or_output(solvi):
    rows = [
        {
            "id": f"r{n}",
            "ticket": f"{'refuse' * (n == 3)} {n}: pay {MARKERS['card']}, from {MARKERS['email']}",
            **({"database": f"host=db password={MARKERS['row password']}"} if n % 2 else {}),
            "expected": {"team": "billing"},
        }
        for n in range(6)
    ]
    bad = [{"ticket": [MARKERS["card"]]}, {"Ticket": MARKERS["card"]}]
    bad += [row | {"ticket": why} for row in rows[:2] for why in ("no account", "no team")]
    given = {
        solvi.write("spec.yaml", SPEC),
        solvi.write("inner.yaml", INNER),
        solvi.write("rules.py", RULES),
        solvi.write("rows.jsonl", rows),
        solvi.write("bad.jsonl", bad),
    }
    clients = {
        "--web": partial(visit_inbox, solvi),
        "serve": partial(post_rows, solvi, rows + bad),
        "mcp": partial(call_tool, solvi, rows + bad),
    }
    seen = {}
    with ChatStub() as stub:
        stub.respond = lambda body: echo(body, stub.requests[-1].headers)
        env = {name: value for name, value in MARKERS.items() if name.isupper()} | {
            "URL": stub.url,
            "DATABASE_URL": f"mysql://me:{MARKERS['default password']}@db/shop",
        }
        for line, exits in STEPS:
            record = solvi.decisions()[1]["hash"] if "{record}" in line else ""
            run = clients.get("--web" if "--web" in line else line.split()[0], solvi)
            result = run(*shlex.split(line.format(record=record)), env=env)
            assert result.code in exits, (line, result.stdout, result.stderr)
            seen[line] = result.stdout + result.stderr
            # After each, since a later command may rewrite what this one left.
            made = {path for path in solvi.folder.rglob("*") if path.is_file()} - given
            seen |= {f"{path.name} after {line}": text_of(path) for path in made}
    seen["prompts"] = "".join(stub.prompts)
    assert MARKERS["AZURE_SEARCH"] in json.dumps(stub.bodies) and "[card]" in seen["prompts"]
    assert [(m, at) for at, text in seen.items() for m in MARKERS if MARKERS[m] in text] == []
    readable = [p for p in made if stat.S_IMODE(p.stat().st_mode) & 0o077]
    assert [path.name for path in readable if not any(p in str(path) for p in PUBLIC)] == []


def visit_inbox(solvi, *arguments, env):
    """All that the inbox's routes give, of every item."""
    with Served(solvi, *arguments, env=env) as server:
        sent = [server.get("/"), server.get("/v1/reviews")]
        for review in sent[1].json()["reviews"]:
            sent.append(server.get(f"/v1/decisions/{review['record']}"))
            asked = {"session": "s", "item": [review["record"], review["question"]]}
            sent += (server.post(f"/inbox/{name}", json=asked) for name in ("item", "rows"))
        for name in "queue", "overview", "promises", "next", "answer":
            sent.append(server.post(f"/inbox/{name}", json=asked))
        sent.append(server.post("/v1/corrections", json=review | {"right": False, "value": None}))
    assert {response.status_code for response in sent} == {200}
    return outcome_of(solvi, server, sent)


def post_rows(solvi, rows, *arguments, env):
    """With the spans on standard error."""
    with Served(solvi, *arguments, env=env | {"OTEL_TRACES_EXPORTER": "console"}) as server:
        sent = [
            server.post("/v1/ask?facts=true", json=row, headers={"Idempotency-Key": str(number)})
            for number, row in enumerate(rows)
        ]
        sent += server.get("/metrics"), server.get("/openapi.json")
    assert {200, 422} <= {response.status_code for response in sent}
    assert "gen_ai.usage.input_tokens" in server.stderr
    return outcome_of(solvi, server, sent)


def call_tool(solvi, rows, *arguments, env):
    client = {"protocolVersion": "2025-06-18", "capabilities": {}}
    requests = [("initialize", client | {"clientInfo": {"name": "test", "version": "1"}})]
    requests += [("tools/list", {})]
    requests += [("tools/call", {"name": "leaks", "arguments": row}) for row in rows]
    lines = (
        json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        for number, (method, params) in enumerate(requests)
    )
    result = solvi(*arguments, stdin="\n".join(lines), env=env)
    assert "structuredContent" in result.stdout
    return result


def outcome_of(solvi, server, responses):
    log = server.stderr
    next(solvi.folder.glob("server-*.log")).unlink()  # the test's own file
    return Outcome(0, "".join(response.text for response in responses), log)


def echo(body, headers):
    """A careless server, which quotes all that it was sent."""
    keys = headers["authorization"], headers["x-tenant-key"], body["authentication"]
    sent = json.dumps([body["messages"], keys])
    return failure(400, sent) if "refuse" in sent else sent


def text_of(path):
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return "".join(archive.read(name).decode("latin-1") for name in archive.namelist())
    content = path.read_bytes()
    for packed in re.findall(rb'"application/gzip" id="[\w-]+">([^<]+)', content):  # in a page
        content += gzip.decompress(base64.b64decode(packed))
    return (gzip.decompress(content) if path.suffix == ".gz" else content).decode("latin-1")
