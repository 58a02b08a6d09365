import random
from decimal import Decimal

import pytest

from solvi_cli.values.codec import Unrecordable, encode
from solvi_cli.values.secrets import passwords_in
from solvi_cli.values.sharing import decode_shared, encode_row, encode_shared


def test_a_large_list_is_shared_only_if_it_is_its_own_encoding():
    chance = random.Random(4)
    plain = [1, 0.5, "a", None, True, [], {"n": [1, {"m": 2.5}]}]
    for odd in [], [Decimal(1)], [(1,)], [float("inf")], [{1: 2}], [{"$date": "x"}]:
        items = [*chance.choices(plain, k=300), {"deep": [odd]}]
        tree = encode_shared({"order": {"items": items}})
        row = decode_shared(tree, lambda name: None)
        assert (tree, row) == (encode(row), {"order": {"items": items}})
        assert (row["order"]["items"] is items) == (not odd)


def test_a_row_is_encoded_as_any_dict_is_and_no_password_in_it_is_overlooked():
    chance, url = random.Random(5), "mysql://me:made-up-9@db"
    values = [1, 0.5, float("nan"), "a@b.org", None, [1, 2.5], [10**400, 0.5], Decimal(1), {}]
    values += [url, [1, url], (url,), {"a": [url]}, {url: 1, 2: 3}, "host=db user=me PWD=x-9"]
    for _ in range(500):
        keys = chance.sample(["a", "b", "c", "$date", 1], chance.randrange(4))
        row = {key: chance.choice(values) for key in keys}
        tree, is_doubtful = encode_row(row)
        assert tree == encode(row) and (is_doubtful or not passwords_in(tree))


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
