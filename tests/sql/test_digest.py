"""Which numbers, and which orders of rows, are the same."""

import math
import random
from decimal import Decimal

import pytest

from solvi_cli import consensus
from solvi_cli.keys import sql_rows
from solvi_cli.sql.digest import RowDigest


def key(*cells):
    digest = RowDigest(1)
    digest.add([(cell,) for cell in cells])
    return digest.key()


def test_a_sum_in_any_order_is_one_value_and_a_cent_more_is_another():
    rng = random.Random(0)
    for _ in range(300):
        size = 10 ** rng.randint(2, 9)
        cents = [rng.randint(-size // 2, size) for _ in range(rng.choice([3, 50, 2000]))]
        amounts, exact = [cent / 100 for cent in cents], Decimal(sum(cents)) / 100
        assert key(sum(amounts)) == key(sum(sorted(amounts))) == key(exact)
        assert key(sum(amounts) + 0.01) != key(exact)


@pytest.mark.parametrize(
    "same",
    [
        [50166.20000000013, 50166.2, Decimal("50166.20")],
        [99999.99999999987, 100000, 100000.00000133288, Decimal("1E5")],
        [0, -0.0, 0.1 + 0.2 - 0.3, 1e6 + 0.1 - 1e6 - 0.1, Decimal("0.00")],
        [1 / 3, Decimal("0.33333333333333333333")],
        [10**18, 1e18, Decimal(10**18)],
        [10**30, Decimal(10**30)],
        [math.nan, -math.nan, Decimal("NaN")],
        [math.inf, Decimal("Infinity")],
    ],
)
def test_equal_numbers_are_one_value_whatever_stands_beside_them(same):
    for beside in ([], [None], ["a", 2**70, 0.5]):
        assert len({key(number, *beside) for number in same}) == 1


def test_near_numbers_differ():
    cells = [0, 1e-9, 2e-9, 1e-200, 0.1, -0.1, 1.0000001, 1.0000002, 1, True, "1", b"1", None]
    cells += [123456789012.34, 123456789012.35, 45678901234567.89, 45678901234567.9, math.inf]
    cells += map(Decimal, ["12345678901234567.89", "12345678901234567.88"])
    cells += map(Decimal, ["1234.12345678", "1234.12345679"])
    assert len({key(cell) for cell in cells}) == len(cells)


ANY = "SELECT id, name FROM kinds"
ASC, DESC = f"{ANY} ORDER BY id", f"{ANY} ORDER /* newest first */ BY 1 DESC"
BY_NAME = f"{ANY} k ORDER BY k.name DESC"  # rows 1 and 3 tie
BY_NAME_OTHERWISE = f"SELECT * FROM ({DESC} LIMIT 9) ORDER BY name DESC"


@pytest.mark.parametrize(
    ("queries", "index", "support", "outcome"),
    [
        ([ASC, DESC, DESC], 1, 2, "majority"),
        ([ANY, ASC, DESC, f"{ANY} ORDER BY -id"], 2, 3, "majority"),
        ([ANY, ANY, ANY, DESC, DESC], 3, 5, "majority"),
        ([ANY, ANY, ANY, ASC, DESC], -1, 4, "scattered"),
        ([ASC, DESC], -1, 1, "scattered"),
        ([f"SELECT * FROM ({ASC})", f"WITH x AS ({DESC}) SELECT * FROM x", DESC], 1, 2, "majority"),
        ([f"{ANY} UNION {ASC}", f"{ANY} UNION {DESC}", DESC], 1, 2, "majority"),
        ([f"{ANY} WHERE id IN (SELECT id FROM kinds ORDER BY 1)", DESC], 1, 2, "majority"),
        ([BY_NAME, BY_NAME_OTHERWISE, f"{ANY} ORDER BY name"], 0, 2, "majority"),
        ([BY_NAME, BY_NAME_OTHERWISE, f"{BY_NAME}, id DESC"], 2, 3, "majority"),
        (
            ["SELECT max(id) FROM kinds", "SELECT id FROM kinds ORDER BY -id LIMIT 1"],
            0,
            2,
            "majority",
        ),
    ],
)
def test_an_order_counts_as_far_as_a_query_asks_for_it(sqlite, queries, index, support, outcome):
    tally = consensus(queries, sql_rows, facts={"database": sqlite})
    assert (tally["index"], tally["support"], tally["outcome"]) == (index, support, outcome)


def test_an_order_that_differs_late_in_a_long_result_counts(sqlite):
    numbers = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 3000) SELECT i, 0 FROM n"
    tails = ("", " ORDER BY i", " ORDER BY i + 0", " ORDER BY iif(i = 2998, 3001, i)")
    unsorted, by_column, by_sum, late = (sql_rows(numbers + tail, sqlite) for tail in tails)
    assert late == unsorted == by_column == by_sum != late
