"""Parts get the real secret, records get a stand-in, and replay needs neither."""

import json
from base64 import b64encode

import pytest
from chat_stub import ChatStub, failure

TOKEN, PASSWORD = "ghp_5d41402abc4b2a76", "Xk29-pw-marker"
RULES = """
    import os
    from solvi_cli import Fail

    def connect(database):
        if "Xk29-pw" + "-marker" not in database:
            raise PermissionError("wrong password")
        return len(database)
    def refused(database): raise OSError(f"cannot reach {database}")
    def count_rows(note): return len(note)
    def key(candidate, database): return connect(database) and candidate.lower()
    def runs(database): return Fail(f"{database} says no") if connect(database) else True
    def built(): return f"mysql://me:{os.environ['BUILT']}@db/shop"
    def lookup(token: str, limit: int): return [token.startswith("Bearer ghp_5"), limit + 1, token]
"""
USES_DATABASE = """
    facts:
      size: rules.connect
      timed: {call: rules.connect, timeout: 60}
      fetched: {call: rules.connect, recorded: true}
      broken: rules.refused
      length: rules.count_rows
    agreements: {best: {of: items, key: rules.key}}
    checks: {runs: rules.runs}
    questions:
      sizes: {expr: "size == timed == fetched and length and '***' not in database", returns: best}
      other: {expr: broken}
      third: {expr: runs}
"""
ROW = {"items": ["a", "A", "b"], "note": "I tried postgres://me:guess@db and it failed"}


def everything(solvi, *results):
    stored = (solvi.folder / "traces.jsonl").read_text()
    return stored + "".join(result.stdout + result.stderr for result in results)


def test_a_row_s_connection_string_reaches_parts_and_no_record(solvi):
    solvi.write("rules.py", RULES)
    solvi.write("spec.yaml", USES_DATABASE)
    forms = ["postgresql://me:{}@db/shop", "mysql://me:{}@db/shop", "host=db password={}"]
    rows = [{**ROW, "database": form.format(PASSWORD)} for form in forms]
    result = solvi.run(*rows, flags=["--facts"])
    assert [row["answers"]["sizes"]["value"] for row in result.rows] == ["a"] * 3
    stored = [decision["input"] for decision in solvi.decisions()]
    assert stored == [{**ROW, "database": form.format("***")} for form in forms]
    assert "cannot reach mysql://me:***@db/shop" in result.stdout
    assert PASSWORD not in everything(solvi, result, solvi.run(*rows, flags=["--resume"]))
    assert len(solvi.decisions()) == 3
    assert solvi("replay").code == solvi("diff", "traces.jsonl").code == 0


def test_a_default_from_the_environment_replays_without_it_or_with_a_new_password(solvi):
    solvi.write("rules.py", RULES)
    inputs = '    inputs: {items: list, note: str, database: {default: "${DATABASE_URL}"}}'
    solvi.write("spec.yaml", inputs + USES_DATABASE)
    assert "DATABASE_URL is not set" in solvi.run(ROW).stderr
    result = solvi.run(ROW, env={"DATABASE_URL": f"mysql://me:{PASSWORD}@db/shop"})
    assert result.json["answers"]["sizes"]["value"] == "a"
    assert PASSWORD not in everything(solvi, result)
    for env in ({}, {"DATABASE_URL": "mysql://me:another-1@db/shop"}):
        replayed = solvi("replay", env=env)
        assert (replayed.code, replayed.json["changed"]) == (0, [])


def test_a_url_that_a_fact_builds_is_hidden_too(solvi):
    solvi.write("rules.py", RULES)
    solvi.write(
        "spec.yaml",
        "facts: {database: rules.built}\nquestions: {q: {expr: 'True', returns: database}}",
    )
    env = {"BUILT": PASSWORD}
    assert solvi.run({}, env=env).answer["value"] == "mysql://me:***@db/shop"
    assert PASSWORD not in everything(solvi) and solvi("replay", env=env).code == 0


def test_constants_expand_and_a_changed_one_is_not_resumed(solvi):
    solvi.write("rules.py", RULES)
    solvi.write(
        "spec.yaml",
        """
        facts:
          found: {call: rules.lookup, with: {token: "Bearer ${GH_PAT}", limit: "${LIMIT:-5}"}}
          both: {expr: "[*found, text]", with: {text: "$${name} ${UNSET:-else}"}}
        questions: {q: {expr: "True", returns: both}}
        """,
    )
    env = {"GH_PAT": TOKEN, "LIMIT": "41"}
    accepted, limit, token, text = solvi.run({}, env=env).answer["value"]
    assert (accepted, limit, token[:16], text) == (True, 42, "Bearer ${GH_PAT#", "${name} else")
    assert solvi.trace()[0]["env"] == {"GH_PAT": token[7:], "LIMIT": "41"}
    assert solvi("replay").code == 0
    for change, decisions in (({}, 1), ({"GH_PAT": "ghp_another_1"}, 2), ({"LIMIT": "1"}, 3)):
        solvi.run({}, env=env | change, flags=["--resume"])
        assert len(solvi.decisions()) == decisions
    wrong = solvi.run({}, env=env | {"LIMIT": TOKEN})
    assert "the value of LIMIT is not of the right type" in wrong.stderr
    assert TOKEN not in everything(solvi, wrong)


@pytest.mark.parametrize("jobs", [1, 2])
def test_extra_body_is_sent_and_not_recorded_whatever_its_variable_is_called(solvi, jobs):
    solvi.write(
        "spec.yaml",
        """
        models:
          m:
            url: ${URL}
            model: ${SOLVI_MODEL}
            extra_body: {authentication: {key: "${AZURE_SEARCH}"}, effort: "${EFFORT}"}
        generators: {said: {model: m, prompt: "{{ text }} {{ database }}"}}
        questions: {q: {expr: "True", returns: said}}
        """,
    )

    def respond(body):
        echo = json.dumps(body["authentication"])
        return failure(400, f"bad {echo}") if "refuse" in str(body) else f"got {echo}"

    with ChatStub(respond) as stub:
        env = {
            "URL": stub.url,
            "SOLVI_MODEL": "big-model-1",
            "AZURE_SEARCH": TOKEN,
            "EFFORT": "low",
        }
        database = f"mysql://me:{PASSWORD}@db"
        rows = [
            {"text": text, "database": database} for text in ("${AZURE_SEARCH#00000000}", "refuse")
        ]
        result = solvi.run(*rows, env=env, flags=["--cache", "cache", "--jobs", jobs])
    assert [body["authentication"] for body in stub.bodies] == [{"key": TOKEN}] * 2
    assert TOKEN not in "".join(stub.prompts)
    assert result.rows[0]["answers"]["q"]["value"] == 'got {"key": "[hidden]"}'
    cached = "".join(p.read_text() for p in (solvi.folder / "cache").rglob("*") if p.is_file())
    assert TOKEN not in (seen := cached + everything(solvi, result)) and PASSWORD not in seen
    for env in ({}, {"AZURE_SEARCH": "another-key-1"}):
        replayed = solvi("replay", env=env)
        assert (replayed.code, replayed.json["changed"]) == (0, [])


def test_a_secret_that_a_model_repeats_reaches_the_parts_and_no_cache(solvi):
    solvi.write("rules.py", "def echo(body): return body['messages'][-1]['content']")
    solvi.write(
        "spec.yaml",
        """
        inputs: {account: {type: str, default: "${ACCOUNT}"}}
        models: {m: {call: rules.echo}}
        generators: {said: {model: m, prompt: "Use {{ account }}"}}
        questions: {q: {expr: "said == 'Use ' + account"}}
        """,
    )
    for more in ([], ["--offline"]):
        result = solvi.run({}, flags=["--cache", "kept", *more], env={"ACCOUNT": "acct_9f8e7d6c"})
        assert result.answer["answer"] == "yes"
    stored = b"".join(path.read_bytes() for path in solvi.folder.rglob("*.json*"))
    assert (b"Use ${ACCOUNT#" in stored, b"acct_9f8e7d6c" in stored) == (True, False)


def test_a_secret_is_hidden_as_bytes_as_a_key_and_as_a_short_password(solvi):
    solvi.write(
        "rules.py",
        """
        from urllib.parse import urlsplit

        def raw(token): return token.encode()
        def signed(raw): return sum(raw)
        def quotas(token): return {token: 1}
        def longest(quotas): return max(map(len, quotas))
        def login(database): return {"password": urlsplit(database).password}
        def letters(login): return len(login["password"])
        def refused(word): raise OSError(f"{word} was refused")
        """,
    )
    solvi.write(
        "spec.yaml",
        """
        facts:
          raw: {call: rules.raw, with: {token: "${GH_PAT}"}}
          signed: rules.signed
          quotas: {call: rules.quotas, with: {token: "${GH_PAT}"}}
          longest: rules.longest
          login: rules.login
          letters: rules.letters
          refused: {call: rules.refused, with: {word: "${DB_PW}"}}
        questions:
          known: {expr: "bool(signed and longest and letters)"}
          failed: {expr: refused}
        """,
    )
    row = {"database": "mysql://me:letmein@db", "odd": [{"$bytes": 5}, {"$bytes": 5, "n": 1}]}
    env = {"GH_PAT": TOKEN, "DB_PW": "hunter"}
    result = solvi.run(row, env=env, flags=["--facts"])
    assert result.json["facts"]["signed"] == sum(TOKEN.encode())
    secrets = TOKEN, b64encode(TOKEN[:18].encode()).decode(), "letmein", "hunter"
    assert [secret for secret in secrets if secret in everything(solvi, result)] == []
    assert solvi("replay").code == solvi("replay", env=env).code == 0
