"""Which replies are whole, and which part of one is the answer."""

import pytest
from chat_stub import ChatStub, completion

from solvi_cli.models.reasoning import without_reasoning

SPEC = """
models: {m: {url: "%s", model: m}}
generators: {said: {model: m, prompt: "{{ n }}"}}
questions: {use: {expr: "True", returns: said}}
"""


def test_only_a_finish_reason_known_to_be_complete_gives_an_answer(solvi):
    whole = ["stop", "STOP", "end_turn", "stop_sequence", "eos", "eos_token", "COMPLETE", None]
    broken = ["SAFETY", "MAX_TOKENS", "model_context_window_exceeded", "RECITATION", "refusal"]
    broken += ["pause_turn", "insufficient_system_resource", "null", 2, {"type": "length"}]
    reasons = whole + broken
    with ChatStub(lambda b: completion("4", reasons[int(b["messages"][0]["content"])])) as stub:
        solvi.write("spec.yaml", SPEC % stub.url)
        rows = solvi.run(*({"n": n} for n in range(len(reasons)))).rows
    answers = [row["answers"]["use"] for row in rows]
    assert [a["status"] for a in answers] == ["ok"] * len(whole) + ["abstain"] * len(broken)
    assert "its finish reason is 'SAFETY'" in answers[len(whole)]["why"]


@pytest.mark.parametrize(
    "reply",
    [
        "<think>5</think><THINK>6</THINK>\n4",
        "<thought>5</thought>4",
        "[THINK]5[/THINK]4",
        "<seed:think>5</seed:think>4",
        '<thinking mode="deep">5</thinking> 4',
        "<reasoning>5</reasoning>4",
        "◁think▷5◁/think▷4",
        "<|begin_of_thought|>5<|end_of_thought|><|begin_of_solution|>4<|end_of_solution|>",
        "<|START_THINKING|>5<|END_THINKING|><|START_RESPONSE|>4<|END_RESPONSE|>",
        "<|channel|>analysis<|message|>5<|end|><|start|>assistant<|channel|>final<|message|>4",
        "analysisIt is 5.assistantfinal4",
        "<|channel>thought\n5<channel|>4",
        "Here is my thought process:\n5\nHere is my response:\n4",
        "<think><think>5</think>6</think>4",
        "it may be 5\n</think>\n\n4",
        '"5", they say\n</think>\n4',
        '{"a": 5}</think>4',
        "SELECT '5'</think>4",
        "```sql\nSELECT 5\n```</think>4",
        "5</think>6[/THINK]4",
        "4 <think>or 5</think>",
        "4\n<think>or is it 5",
    ],
)
def test_reasoning_is_set_aside(reply):
    assert without_reasoning(reply) == "4"


@pytest.mark.parametrize(
    "answer",
    [
        '{"a": "say \\"<think>5</think>\\" or </think>"}',
        "SELECT '</think>' WHERE a LIKE '% </think> %'",
        "re.split(r'</think>', text)",
        "the <think> tag opens it, and `</think>` closes it",
        "<result>\n<reasoning>5</reasoning>\n</result>",
    ],
)
def test_a_mark_that_is_data_stays(answer):
    assert without_reasoning(answer) == without_reasoning(f"<think>5</think>{answer}") == answer


def test_a_draft_ends_at_a_lone_mark_whatever_is_around_it():
    assert without_reasoning("it's 5</think>It's 4") == "It's 4"
    assert without_reasoning("```\n5\n```</think>```\n4\n```") == "```\n4\n```"
    assert without_reasoning('{"a": "5"}</think>{"a": "4"}') == '{"a": "4"}'
    assert without_reasoning("<think>" * 50_000) == without_reasoning('\\"' * 50_000 + "</think>")
