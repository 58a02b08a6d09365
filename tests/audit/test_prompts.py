"""What `prompts` shows is what `run` sends."""

import json

from chat_stub import ChatStub, completion
from document_samples import picture

MODELS = """
    models:
      big: {url: "${URL}", max_tokens: 20, samples_per_request: 1}
      small: {url: "${URL}", max_tokens: 5, samples_per_request: 1}
"""
INNER = """
    include: models.yaml
    generators:
      draft:
        {model: big, prompt: "Say {{ word }}", schema: {type: object}, response_format: json_schema}
    questions: {q: {expr: "True", returns: draft}}
    refine: {proposer: draft, first: small, accept: {expr: "bool(draft)"}}
"""
SPEC = """
    include: models.yaml
    facts:
      words: {expr: "text.split()"}
      rate: {call: rules.rate, recorded: true}
    uses:
      said: {spec: inner.yaml, each: {word: words}}
    generators:
      drafts: {model: big, prompt: "Sum up {{ text }}", k: 2}
      second: {model: big, prompt: "Improve {{ drafts }}"}
      priced: {model: big, prompt: "At {{ rate }}"}
    checks:
      given: {expr: "text != 'nothing'", hard: true}
      written: {expr: "bool(said and second and priced)", hard: true}
    questions:
      team:
        options: [a, b]
        decider:
          about: text
          cascade:
            - {call: rules.team}
            - {model: small, probabilities: logprobs, min_confidence: 0.9}
            - {model: big, probabilities: logprobs}
"""
RULES = """
    def rate(): open("ran", "w"); return 3
    def team(text): open("ran", "w"); return {"a": 0.5, "b": 0.5}
"""


def test_it_shows_each_request_that_can_be_known_and_names_the_rest(solvi):
    files = {"models.yaml": MODELS, "inner.yaml": INNER, "spec.yaml": SPEC, "rules.py": RULES}
    for name, text in files.items():
        solvi.write(name, text)
    solvi.write("rows.jsonl", [{"text": "one two"}, {"text": "nothing"}])
    with ChatStub('{"a": 1}') as stub:
        env = {"URL": stub.url}
        row, spared = solvi("prompts", "spec.yaml", "rows.jsonl", env=env).json["rows"]
        assert not (stub.requests or (solvi.folder / "ran").exists())
        assert not (solvi.folder / "traces.jsonl").exists()
        unsure = completion("a", probabilities={"a": 0.6, "b": 0.4})
        stub.respond = lambda body: unsure if "logprobs" in body else '{"a": 1}'
        solvi("run", "spec.yaml", "rows.jsonl", env=env)
    assert sorted((p["part"], p["model"], p["after_checks"]) for p in row["prompts"]) == [
        ("drafts", "big", False),
        ("said[0]/draft", "small", False),
        ("said[1]/draft", "small", False),
        ("team", "big", True),
        ("team", "small", True),
    ]
    shown = [{"messages": p["messages"]} | rest for p in row["prompts"] for rest in p["requests"]]
    assert all(body in stub.bodies for body in shown)
    assert len(stub.bodies) == len(shown) + 2 <= len(shown) + row["more_requests"]
    assert {each["part"]: each["why"] for each in row["not_shown"]} == {
        "second": "drafts: its reply is not known yet",
        "priced": "rate: it is `recorded`, and so is not run",
    }
    assert spared["prompts"] == [] and "given is false" in spared["answers"]["team"]["why"]


def test_on_a_terminal_images_are_named_and_text_stays_text(solvi):
    solvi.write(
        "spec.yaml",
        """
        inputs: {file: document, note: str}
        models: {m: {url: "http://127.0.0.1/v1"}}
        generators: {seen: {model: m, prompt: "{{ note }}", attach: file}}
        questions: {q: {expr: "True", returns: seen}}
        """,
    )
    solvi.write("a.jpg", picture())
    row = {"file": "a.jpg", "note": "[red]\x1b[2J"}
    solvi.write("rows.jsonl", [row, {"file": "gone.jpg"}, row, row])
    code, shown = solvi.in_terminal("prompts", "spec.yaml", "rows.jsonl")
    assert (code, shown.count("image/jpeg, 600 x 800"), shown.count(r"[red]\x1b[2J")) == (2, 2, 2)
    assert "rows.jsonl:2" in shown and "--rows N shows more" in shown
    found = solvi("prompts", "spec.yaml", "rows.jsonl").json
    assert (found["ok"], len(found["rows"]), "base64" in json.dumps(found)) == (False, 3, False)
