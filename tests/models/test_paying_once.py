"""Samples are merged with `n` as far as a server allows, and no row pays for finding that out."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from chat_stub import ChatStub, Response, bag_of_words, completion, failure

import solvi_cli
from solvi_cli.models.gateway import Gateway
from solvi_cli.models.request import Request
from solvi_cli.models.settings import ModelSettings
from solvi_cli.models.wire import read_body

LONG = "schema " * 100


def choices(body, most=99, cached=None):
    """Choice i has the seed `seed + i`, as on llama.cpp and vLLM. They come last first."""
    topic, count = body["messages"][0]["content"].removeprefix(LONG), min(body.get("n", 1), most)
    texts = [f"{topic}/{body.get('seed', 0) + index}" for index in range(count)]
    listed = [{"index": i, "message": {"content": text}} for i, text in enumerate(texts)][::-1]
    usage = {"prompt_tokens": 100, "completion_tokens": 10 * count}
    if cached is not None:
        usage["prompt_tokens_details"] = {"cached_tokens": cached}
    return Response({"choices": listed, "usage": usage})


def refusing(above, message, status=400):
    return lambda body: failure(status, message) if body.get("n", 1) > above else choices(body)


def write_spec(solvi, stub, prompt="{{ topic }}", **model):
    spec = {
        "models": {"writer": {"url": stub.url, **model}},
        "generators": {"text": {"model": "writer", "prompt": prompt, "k": 5}},
        "questions": {"use": {"expr": "True", "returns": "text"}},
    }
    return solvi.write("spec.yaml", json.dumps(spec))


def run_topics(solvi, count, *flags):
    result = solvi.run(*({"topic": topic} for topic in range(count)), flags=flags)
    values = [row["answers"]["use"].get("value") for row in result.rows]
    assert values == [[f"{topic}/{seed}" for seed in range(5)] for topic in range(count)]
    return result


@pytest.mark.parametrize(
    ("respond", "a_row", "wasted"),
    [
        (choices, 2, 0),
        (lambda body: choices(body, most=1), 5, 0),
        (lambda body: choices(body, most=2), 3, 0),
        (refusing(1, "Bad Request"), 5, 1),
        (refusing(1, "Only one completion choice is allowed", 500), 5, 1),
        (refusing(2, "'n' must be at most 2"), 3, 1),
        (refusing(3, "n_cmpl cannot be greater than the number of slots"), 3, 1),
    ],
)
def test_what_a_server_does_with_n_is_learned_once(solvi, respond, a_row, wasted):
    with ChatStub(respond) as stub:
        write_spec(solvi, stub, retries=0)
        result = run_topics(solvi, 20)
    assert 20 * a_row + wasted <= len(stub.requests) <= 20 * a_row + 2 * wasted
    assert "1,000 out" in result.stderr


def test_each_merged_sample_has_its_own_record_cache_entry_and_cost(solvi):
    with ChatStub(lambda body: choices(body, cached=80 * ("n" in body))) as stub:
        price = {"input": 1000, "cached_input": 100, "output": 2000}
        write_spec(solvi, stub, price=price)
        result = run_topics(solvi, 1, "--cache", "cache")
        assert "2 requests, 0 stored replies, 200 tokens in (80 cached), 50 out" in result.stderr
        assert "cost 0.2280" in result.stderr
        replies = solvi.decisions()[0]["recorded"]["text"].values()
        assert len(replies) == 5 and sum(r["cost"] for r in replies) == pytest.approx(0.228)
        write_spec(solvi, stub, samples_per_request=1)
        run_topics(solvi, 1, "--cache", "cache")
    assert len(stub.requests) == 2


def test_a_budget_too_small_to_reserve_for_all_samples_buys_them_singly(solvi):
    with ChatStub(choices) as stub:
        write_spec(solvi, stub, price={"output": 1000}, max_tokens=100)
        run_topics(solvi, 2, "--max-cost", 0.25)


def test_a_long_prompt_is_sent_once_and_its_other_requests_come_right_after(solvi):
    with ChatStub(lambda body: choices(body, most=1), delay=0.01) as stub:
        write_spec(solvi, stub, LONG + "{{ topic }}", concurrency=1)
        run_topics(solvi, 4)
    prompts = stub.prompts
    assert sum(a != b for a, b in pairwise(prompts)) <= 5


@pytest.mark.parametrize(("cached", "at_once"), [(90, 1), (0, 2)])
def test_one_request_goes_ahead_only_while_the_server_has_a_prompt_cache(solvi, cached, at_once):
    with (
        ChatStub(lambda body: choices(body, cached=cached), delay=0.1) as stub,
        solvi_cli.load(write_spec(solvi, stub, LONG + "{{ topic }}")) as spec,
    ):
        spec.ask({"topic": 1})
        assert stub.most_in_flight == 1
        stub.gather(at_once)
        spec.ask({"topic": 2})
    assert stub.most_in_flight == at_once


@pytest.mark.parametrize(("temperature", "requests"), [(0, 1), (1, 6)])
def test_equal_requests_in_flight_are_sent_once_unless_they_are_random(
    solvi, temperature, requests
):
    with ChatStub(completion("ok", delay=1)) as stub:
        spec = f"""
            models: {{writer: {{url: "{stub.url}"}}}}
            generators: {{text: {{model: writer, prompt: Hello, temperature: {temperature}}}}}
            questions: {{use: {{expr: "True", returns: text}}}}
            """
        solvi.write("spec.yaml", spec)
        assert solvi.run(*[{}] * 6).code == 0
    assert len(stub.requests) == requests


@pytest.mark.parametrize(
    ("most", "refusal", "requests"),
    [
        (
            10,
            failure(400, "batch size is invalid, it should not be larger than 10."),
            1 + 7 + 7 + 3,
        ),
        (32, failure(413, "too many"), 1 + 2 + 2 + 1),
    ],
)
def test_texts_are_embedded_in_batches_that_the_server_takes(most, refusal, requests):
    texts = [f"word{number}" for number in range(150)]
    with ChatStub() as stub:
        embed = stub._embeddings
        stub._embeddings = lambda body: refusal if len(body["input"]) > most else embed(body)
        gateway = Gateway()
        model = gateway.open("embedder", ModelSettings(url=stub.url, concurrency=1))
        assert model.embed(texts) == list(map(bag_of_words, texts))
        gateway.close()
    assert len(stub.requests) == requests


def test_the_usage_of_any_merged_reply_is_shared_without_loss():
    chance = random.Random(7)
    for _ in range(500):
        texts = ["x" * chance.randrange(50) for _ in range(chance.randint(2, 9))]
        usage = {"prompt_tokens": chance.randrange(3), "completion_tokens": chance.randrange(99)}
        body = {"choices": [{"message": {"content": text}} for text in texts]}
        replies = read_body(body | {"usage": usage | {"cost": 1}}, Request("m", {"n": 9}))
        assert [reply.text for reply in replies] == texts
        assert sum(reply.input_tokens for reply in replies) == usage["prompt_tokens"]
        assert sum(reply.output_tokens for reply in replies) == usage["completion_tokens"]
        assert sum(reply.cost for reply in replies) == pytest.approx(1)
        if usage["completion_tokens"] >= len(texts):
            assert all(reply.output_tokens for reply in replies)


@pytest.mark.parametrize(("written", "price"), [(4, 1), (0, 1), (4, 0)])
def test_a_merged_sample_has_a_price_however_small_its_share(solvi, written, price):
    def respond(body):
        texts = ["no", "certainly", "yes", "no"][: body.get("n", 1)]
        usage = {"prompt_tokens": 10, "completion_tokens": written}
        return Response({"choices": [{"message": {"content": t}} for t in texts], "usage": usage})

    solvi.write("rows.jsonl", [{"expected": "yes"}])
    with ChatStub(respond) as stub:
        spec = f"""
            models: {{writer: {{url: "{stub.url}", price: {{input: 1, output: {price}}}}}}}
            generators: {{texts: {{model: writer, prompt: Hello, k: 5}}}}
            questions: {{use: {{expr: "len(texts) == 5"}}}}
            """
        solvi.write("spec.yaml", spec)
        for _ in ("from the server", "from the cache"):
            found = solvi("evaluate", "rows.jsonl", "--cache", "cache", "--no-trace").json
            assert found["cost"] == pytest.approx(2 * (10 + written * price) / 1e6)
            assert found["notes"] == []


def test_llama_cpps_count_of_the_first_choice_is_extended_to_the_others():
    body = {"choices": [{"message": {"content": "four"}}] * 3, "timings": {}}
    replies = read_body(body | {"usage": {"completion_tokens": 7}}, Request("m", {"n": 3}))
    assert [reply.output_tokens for reply in replies] == [7, 7, 7]


def test_two_functions_of_one_module_do_not_share_cached_replies(solvi):
    solvi.write("local.py", "def a(body): return 'a'\ndef b(body): return 'b'")
    for name in "ab":
        spec = f"""
            models: {{writer: {{call: local.{name}}}}}
            generators: {{text: {{model: writer, prompt: Hello}}}}
            questions: {{use: {{expr: "True", returns: text}}}}
            """
        with solvi_cli.load(solvi.write("spec.yaml", spec), cache=solvi.folder / "cache") as loaded:
            assert loaded.ask({}).facts["text"] == name


def test_identical_candidates_are_keyed_once(solvi):
    source = """
        seen = []
        def key(candidate): return seen.append(candidate) or candidate["a"]
        def n(best): return len(seen)
        """
    solvi.write("rules.py", source)
    spec = """
        agreements: {best: {of: candidates, key: rules.key}}
        facts: {keyed: rules.n}
        questions: {use: {expr: "True", returns: keyed}}
        """
    with solvi_cli.load(solvi.write("spec.yaml", spec)) as loaded:
        row = {"candidates": [{"a": 1}, {"a": 1}, {"a": True}, {"a": 1}]}
        assert loaded.ask(row).facts["keyed"] == 2


def test_a_trial_of_n_that_hangs_holds_up_no_other_row(solvi):
    def respond(body):
        hangs = body["messages"][0]["content"] == "hangs"
        return completion("late", delay=600) if hangs else choices(body)

    with (
        ChatStub(respond) as stub,
        ThreadPoolExecutor() as threads,
        solvi_cli.load(write_spec(solvi, stub)) as spec,
    ):
        threads.submit(spec.ask, {"topic": "hangs"})
        while len(stub.requests) < 2:
            time.sleep(0.01)
        assert not spec.ask({"topic": "tea"}, timeout=60).needs_person


def test_llama_cpp_is_sent_no_more_prompts_at_once_than_it_keeps(solvi):
    kept, hits = [None], []

    def respond(body):
        prompt = body["messages"][0]["content"]
        if "n" in body:
            hits.append(kept[0] == prompt)
        response, kept[0] = choices(body, cached=99 * (kept[0] == prompt)), prompt
        return response

    with ChatStub(respond, delay=0.02) as stub:
        stub.RequestHandlerClass = type(
            "Llama", (stub.RequestHandlerClass,), {"version_string": lambda _: "llama.cpp"}
        )
        write_spec(solvi, stub, LONG + "{{ topic }}")
        run_topics(solvi, 15)
    assert all(hits[4:]) and stub.most_in_flight <= 2


def open_or(answer):
    """A model whose reply to an open prompt varies with the seed."""
    return lambda prompt, seed: (
        f"words {seed}" if "unrelated words" in prompt else answer(prompt, seed)
    )


def splits_on_hard(prompt, seed):
    return "other" if prompt == "hard" and seed > 1 else "same"


@pytest.mark.parametrize(
    ("write", "copies", "requests"),
    [
        (open_or(splits_on_hard), False, 2 * 21 + 1),
        (open_or(splits_on_hard), True, 5 * 21 + 2),
        (lambda *_: "same", False, 2 * 21 + 2),
        (lambda prompt, seed: splits_on_hard(prompt, seed) * (len(prompt) < 9), True, 5 * 21 + 2),
    ],
    ids=["honest", "copying", "unvarying", "copying, and silent on the probe"],
)
def test_copies_of_one_sample_are_no_vote_and_samples_that_agree_stay_merged(
    solvi, write, copies, requests
):
    def respond(body):
        prompt, seed = body["messages"][0]["content"], body.get("seed", 0)
        seeds = [seed if copies else seed + index for index in range(body.get("n", 1))]
        return Response({"choices": [{"message": {"content": write(prompt, s)}} for s in seeds]})

    topics = [f"easy {number}" for number in range(20)] + ["hard"]
    with ChatStub(respond) as stub:
        write_spec(solvi, stub)
        rows = solvi.run(*({"topic": topic} for topic in topics)).rows
    values = [row["answers"]["use"]["value"] for row in rows]
    assert values == [[write(topic, seed) for seed in range(5)] for topic in topics]
    assert len(stub.requests) == requests


@pytest.mark.parametrize(
    "fault",
    [failure(400), failure(403), failure(404), failure(500), Response(hang_up=True)],
    ids=["400", "403", "404", "500", "hang-up"],
)
def test_a_server_that_fails_the_test_for_copies_costs_no_row_a_sample_or_a_retry(solvi, fault):
    def respond(body):
        if "unrelated words" in body["messages"][0]["content"]:
            return fault
        return Response({"choices": [{"message": {"content": "same"}}] * body.get("n", 1)})

    with ChatStub(respond) as stub:
        write_spec(solvi, stub)
        result = solvi.run(*({"topic": topic} for topic in range(12)))
    assert [row["answers"]["use"]["value"] for row in result.rows] == [["same"] * 5] * 12
    assert len(stub.requests) == 5 * 12 + 2 and "62 requests" in result.stderr


@pytest.mark.parametrize(("easy", "is_merged"), [(3, True), (16, False)])
def test_a_row_can_clear_a_server_that_fails_the_test_unless_it_comes_late(solvi, easy, is_merged):
    def respond(body):
        if (prompt := body["messages"][0]["content"]) not in ("easy", "hard"):
            return failure(400)
        same = Response({"choices": [{"message": {"content": "same"}}] * body.get("n", 1)})
        return same if prompt == "easy" else choices(body)

    with ChatStub(respond) as stub, solvi_cli.load(write_spec(solvi, stub)) as spec:
        for topic in ["easy"] * easy + ["hard"]:
            spec.ask({"topic": topic})
        stub.requests.clear()
        spec.ask({"topic": "easy"})
    assert len(stub.requests) == (2 if is_merged else 5)


def test_a_reply_with_no_finish_reason_is_cut_off_if_it_fills_its_cap():
    def finishes(tokens, *texts):
        listed = [{"message": {"content": text}} for text in texts]
        body = {"choices": listed, "usage": {"completion_tokens": tokens}}
        return [reply.finish for reply in read_body(body, Request("m", {"n": 2, "max_tokens": 50}))]

    assert finishes(49, "whole") + finishes(50, "cut") == [None, "length"]
    assert finishes(60, "w" * 50, "cut" * 60) == [None, "length"]
