"""Editing a spec's text, however it is laid out."""

import json
import re

import pytest

from solvi_cli.spec.loader import load_spec
from solvi_cli.spec.yaml_reader import YamlReader
from solvi_cli.tune.spec_text import Keep, Remove, Set, SpecText

AT = ("questions", "q", "decider", "cascade")
EDITS = [
    Remove((*AT, 1, "min_margin")),
    Set((*AT, 1, "min_confidence"), {"yes": 0.5, "no": None}),
    Remove((*AT, 0, "min_confidence")),
    Keep(AT, [1, 0]),
]
WANTED = [
    {"call": "rules.same", "cost": 2, "min_confidence": {"yes": 0.5, "no": None}},
    {"call": "rules.same", "cost": 1},
]
START = "# é 1\nquestions:  # 2\n  q:\n    text: 'no # comment'\n    decider:\n      about: x\n"
LAYOUTS = {
    "block": """\
      cascade:
        # 3
        - min_confidence: 0.9  # 4
          call: rules.same
          cost: 1

        # 5
        - call: >-
            rules.same
          cost: 2
          min_margin: 0.1  # 6
        - call: rules.same  # 7
# 8""",
    "unindented": """\
      cascade:  # 3
      - {call: rules.same, cost: 1, min_confidence: 0.9}  # 4
      -
        min_margin: 0.1
        min_confidence:
          # 5
          yes: 0.1
          no: 0.2
        call: rules.same
        cost: 2
      - {call: rules.same}
""",
    "flow": """\
      cascade: [  # 3
        {call: rules.same, min_confidence: 0.9,  # 4
         cost: 1},  # 5
        {call: "rules.same", cost: 2, min_margin: 0.1},
        {call: rules.same},  # 6
      ]
""",
    "anchors": """\
      cascade:
        - &first {call: rules.same, cost: 1, min_confidence: 0.9}  # 3
        - <<: *first  # 4
          cost: 2
        - *first
""",
    "anchored block": """\
      cascade: &all
        - &first
          call: rules.same  # 3
          cost: 1
        - {<<: *first, cost: 2}
        - *first
""",
}


def edited(tmp_path, text):
    (tmp_path / "spec.yaml").write_bytes(text.encode())
    (tmp_path / "rules.py").write_text("def same(x): return x")
    spec = load_spec(tmp_path / "spec.yaml")
    return SpecText(spec).for_file(tmp_path / "tuned.yaml", EDITS, ["a\nheading"])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_values_change_and_every_comment_stays(tmp_path, layout, newline):
    text = (START + LAYOUTS[layout]).replace("\n", newline)
    result = edited(tmp_path, text)
    assert YamlReader(result, "").document()["questions"]["q"]["decider"]["cascade"] == WANTED
    assert sorted(re.findall(r"# \d", result)) == re.findall(r"# \d", text)
    assert result.startswith(f"# solvi tune: a heading\n{START}".replace("\n", newline))


def test_a_comment_moves_with_its_member_and_a_dropped_one_is_commented_out(tmp_path):
    result = edited(tmp_path, START + LAYOUTS["block"])
    assert re.search(r"# 5\n +- call: >-(.|\n)*# 3\n +# 4\n +- call: rules.same\n +cost: 1", result)
    assert "        # - call: rules.same  # 7\n" in result


def test_json_stays_json(tmp_path):
    text = json.dumps(YamlReader(START + LAYOUTS["flow"], "").document())
    assert json.loads(edited(tmp_path, text))["questions"]["q"]["decider"]["cascade"] == WANTED
