import random
from decimal import Decimal

import pytest

from solvi_cli.values.codec import Unrecordable, encode
from solvi_cli.values.sharing import decode_shared, encode_shared


def test_a_large_list_is_shared_only_if_it_is_its_own_encoding():
    chance = random.Random(4)
    plain = [1, 0.5, "a", None, True, [], {"n": [1, {"m": 2.5}]}]
    for odd in [], [Decimal(1)], [(1,)], [float("inf")], [{1: 2}], [{"$date": "x"}]:
        items = [*chance.choices(plain, k=300), {"deep": [odd]}]
        tree = encode_shared({"order": {"items": items}})
        row = decode_shared(tree, lambda name: None)
        assert (tree, row) == (encode(row), {"order": {"items": items}})
        assert (row["order"]["items"] is items) == (not odd)


def test_a_large_list_that_holds_itself_is_refused():
    items = [0] * 300
    items.append(items)
    with pytest.raises(Unrecordable):
        encode_shared({"items": items})


def test_a_part_that_changes_a_large_input_changes_nothing_in_the_trace(solvi):
    solvi.write(
        "rules.py",
        """
        from pydantic import BaseModel, model_validator

        class Line(BaseModel):
            n: int

            @model_validator(mode="before")
            def renamed(cls, given):
                return {"n": given.pop("number")}

        def ok(items: list, lines: list[Line]):
            return items[0].pop("number") == lines.pop(0).n
        """,
    )
    solvi.write("spec.yaml", "questions: {ok: {rule: rules.ok}}")
    row = {key: [{"number": n} for n in range(300)] for key in ("items", "lines")}
    assert (solvi.run(row).answer["answer"], solvi.decisions()[0]["input"]) == ("yes", row)
    assert solvi("replay").code == 0
