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
