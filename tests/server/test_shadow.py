import threading
import time

from served import Served, eventually


def shadow_rows(server, outcome):
    return server.metrics().get(f'solvi_shadow_rows_total{{outcome="{outcome}"}}')


def test_a_shadow_counts_flips_on_the_replies_that_were_already_paid_for(solvi, asking, model):
    solvi.write("next.yaml", asking.read_text().replace("< 50", "< 3"))
    with Served(solvi, "serve", "--shadow", "next.yaml", "--max-requests", 6) as server:
        results = [server.run({"text": text}).json() for text in ("a", "long", "b")]
        eventually(lambda: shadow_rows(server, "same") == 2 and shadow_rows(server, "flipped"))
        assert server.metrics()['solvi_shadow_flips_total{question="send"}'] == 1
    assert [result["answers"]["send"]["answer"] for result in results] == ["yes"] * 3
    (flip,) = server.events("flip")
    assert (flip["record"], flip["was"], flip["now"]) == (results[1]["record"], "yes", "no")
    assert (len(model.requests), len(solvi.decisions())) == (6, 3)


def test_a_slow_shadow_with_another_model_delays_no_response(solvi, asking, model):
    go = threading.Event()
    model.respond = lambda body: "fine" if body["model"] == "small" else go.wait(60) and "other"
    solvi.write("next.yaml", asking.read_text().replace("small", "large"))
    with Served(solvi, "serve", "--shadow", "next.yaml") as server:
        assert {server.run({"text": "a"}).status_code for _ in range(4)} == {200}
        go.set()
        eventually(lambda: shadow_rows(server, "flipped") == 4)
    assert server.events("shadow_summary")[0]["rows"] == {"flipped": 4}


def test_a_shadow_must_mask_what_the_served_spec_masks(solvi):
    spec = "inputs: {text: {type: str%s}}\nquestions: {q: {expr: bool(text)}}"
    solvi.write("spec.yaml", spec % ", mask: solvi_cli.masks.cards")
    solvi.write("next.yaml", spec % "")
    refused = solvi("serve", "--port", 0, "--shadow", "next.yaml")
    assert (refused.code, "masks 'text'" in refused.stderr) == (2, True)


def test_a_shadow_keeps_within_the_served_specs_rate_limit(solvi, asking, model):
    model.respond = lambda body: body["messages"][0]["content"]
    asking.write_text(asking.read_text().replace("retries: 0", "requests_per_minute: 600"))
    solvi.write("next.yaml", asking.read_text().replace('prompt: "', 'prompt: "Other: '))
    with Served(solvi, "serve", "--shadow", "next.yaml") as server:
        started = time.monotonic()
        assert {server.run({"text": text}).status_code for text in "abc"} == {200}
        eventually(lambda: len(model.requests) == 12)
    assert model.requests[-1].at - started > 11 * 0.1
