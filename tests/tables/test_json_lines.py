"""However a file of JSON Lines is cut into blocks, its rows and their records are the same."""

import random

from solvi_cli.tables.json_rows import json_blocks

LINES = [
    *['{"a": 1, "b": {"c": [1.10, "x:y"]}}'] * 12,
    '{"a": 1.10}',
    '{"a": 1, "a": 2}',
    '{"b": {"c": 1, "c": 2}}',
    '{"b": "\\u003a", "b": 1}',
    '{"a": 1}\u2028{"a": 2}',
    '{"b": "one\u2028line"}',
    '{"a": 1} {"a": 2}',
    '{"b": "\\ud800"}',
    '{\n  "a": 2\n}',
    '{"a": [',
    "[1]",
    "",
]


def rows_of(pieces):
    return [row for block in json_blocks(iter(pieces), {"a": str}, True) for row in block.rows]


def test_a_block_gives_what_its_lines_give_one_by_one():
    chance = random.Random(0)
    for _ in range(300):
        ending = chance.choice(["\n", "\r\n", "\r"])
        lines = [LINES[0], *chance.choices(LINES, k=chance.randrange(8))]
        text = ending.join(lines) + chance.choice([ending, ""])
        cut = chance.randrange(len(text))
        assert rows_of([text]) == rows_of(text) == rows_of([text[:cut], text[cut:]])
        if '{"a": [' not in lines:  # a blank line makes the reader take each line by itself
            assert rows_of([text]) == rows_of([text + ending * 2])


def test_a_row_among_plain_ones_is_still_checked(solvi):
    solvi.write("spec.yaml", "questions: {ok: {expr: 'x != 0'}}")
    deep = []
    for _ in range(120):
        deep = [deep]
    odd = [{"$decimal": "1"}, "host=db user=me password=hunter-22", "mysql://me:hunter-22@db", deep]
    plain = [{"x": "a" * 400}] * 100  # more than a block, so that none hides another
    result = solvi.run(*[row for x in odd for row in (*plain, {"x": x})])
    assert "nested more than 100 levels" in result.rows[-1]["error"]
    assert solvi.decisions()[100]["input"] == {"x": {"$dict": [["$decimal", "1"]]}}
    assert "hunter" not in (solvi.folder / "traces.jsonl").read_text()
    assert solvi("replay").code == 0
