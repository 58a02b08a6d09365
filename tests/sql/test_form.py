import json
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pytest

from solvi_cli.errors import Undecided
from solvi_cli.keys import sql_form, sql_rows

SAME = [
    [
        "SELECT COUNT(*) FROM orders o JOIN customers c ON c.id = o.cid WHERE c.country = 'DE';",
        "select count(1) as n\nfrom customers, orders\n"
        "where 'DE' = customers.country and (orders.cid=customers.id) -- done",
        "SELECT count(*) FROM Orders AS T1 INNER JOIN Customers AS T2 "
        "ON T1.cid = T2.id AND T2.country = 'DE'; /* done */",
    ],
    ["SELECT s.name FROM singer s ORDER BY s.age ASC", 'SELECT "name" FROM singer ORDER BY age'],
    ["SELECT t.* FROM t", "SELECT * FROM t AS u", "(SELECT * FROM t)"],
    [
        "SELECT a, count(*) AS n FROM t GROUP BY a HAVING count(*) > 1 ORDER BY n DESC",
        "SELECT a AS b, count(*) FROM t GROUP BY a HAVING count(1) > 1 ORDER BY count(*) DESC",
    ],
    ["SELECT Max(CAST(t.a AS Decimal(5, 2))) FROM t", "select max(cast(a as decimal(5,2))) from t"],
    [
        "WITH x AS (SELECT a FROM t) SELECT x.a FROM x",
        "WITH y AS (SELECT u.a FROM t u) SELECT a FROM y",
    ],
    ["SELECT q.a FROM (SELECT a FROM t) q", "SELECT a FROM (SELECT a FROM t) AS r"],
    [
        "SELECT a.x FROM a LEFT JOIN b ON a.i = b.i",
        "SELECT p.x FROM a p LEFT OUTER JOIN b q ON q.i = p.i",
    ],
    ["SELECT a AS x FROM t UNION SELECT b FROM u", "select t.a from t union select b y from u"],
]
DIFFERENT = [
    ("SELECT CAST(a AS DECIMAL) / b FROM t", "SELECT CAST(a AS REAL) / b FROM t"),
    ("SELECT CAST(d AS DATE) FROM t", "SELECT date(d) FROM t"),
    ("SELECT CAST(a AS STRING) FROM t", "SELECT CAST(a AS TEXT) FROM t"),
    ("SELECT CAST(a AS BOOLEAN) FROM t", "SELECT CAST(a AS INTEGER) FROM t"),
    ("SELECT mod(a, b) FROM t", "SELECT a % b FROM t"),
    ("SELECT len(a) FROM t", "SELECT length(a) FROM t"),
    ("SELECT a ILIKE b FROM t", "SELECT lower(a) LIKE lower(b) FROM t"),
    ("SELECT x'10'", "SELECT 0x10"),
    ("SELECT upper(a) AS b FROM t GROUP BY b", "SELECT upper(a) FROM t GROUP BY upper(a)"),
    ("SELECT a AS b FROM t ORDER BY -b", "SELECT a FROM t ORDER BY -a"),
    (
        "SELECT sum(a) AS b FROM t GROUP BY c HAVING b > 1",
        "SELECT sum(a) FROM t GROUP BY c HAVING sum(a) > 1",
    ),
    ("SELECT a FROM t WHERE b = 'DE'", "SELECT a FROM t WHERE b = 'de'"),
    ('SELECT a FROM t WHERE b = "DE"', 'SELECT a FROM t WHERE b = "de"'),
    ("SELECT a FROM t WHERE b = 'x  y'", "SELECT a FROM t WHERE b = 'x y'"),
    ("SELECT a FROM t WHERE b = 1", "SELECT a FROM t WHERE b = '1'"),
    ("SELECT count(a) FROM t", "SELECT count(*) FROM t"),
    ("SELECT count(NULL) FROM t", "SELECT count(*) FROM t"),
    ("SELECT count(DISTINCT 1) FROM t", "SELECT count(*) FROM t"),
    ("SELECT x FROM a JOIN b ON a.i = b.i", "SELECT x FROM a LEFT JOIN b ON a.i = b.i"),
    ("SELECT x FROM a LEFT JOIN b ON a.i = b.i", "SELECT x FROM b LEFT JOIN a ON a.i = b.i"),
    ("SELECT x FROM a LEFT JOIN b ON p AND q", "SELECT x FROM a LEFT JOIN b ON p WHERE q"),
    ("SELECT * FROM a, b", "SELECT * FROM b, a"),
    ("SELECT x FROM a JOIN b USING (i)", "SELECT x FROM a, b"),
    ("SELECT x FROM a NATURAL JOIN b", "SELECT x FROM a, b"),
    ("SELECT p.x FROM t p, t q WHERE p.i < q.i", "SELECT q.x FROM t p, t q WHERE p.i < q.i"),
    ("SELECT a FROM t WHERE (p OR q) AND r", "SELECT a FROM t WHERE p OR q AND r"),
    ("SELECT a AS b FROM t ORDER BY b", "SELECT a FROM t ORDER BY b"),
    ("SELECT a AS b FROM t ORDER BY b", "SELECT a AS b FROM t ORDER BY t.b"),
    ("SELECT a AS b, b AS a FROM t ORDER BY b", "SELECT a, b FROM t ORDER BY b"),
    ("SELECT a b, c a FROM t ORDER BY b", "SELECT a, c a FROM t ORDER BY a"),
    ("SELECT a + 1 AS b FROM t ORDER BY b * 2", "SELECT a + 1 FROM t ORDER BY a + 1 * 2"),
    ("SELECT x FROM (SELECT a x, b y FROM t)", "SELECT x FROM (SELECT a y, b x FROM t)"),
    (
        "SELECT a FROM t o WHERE a > (SELECT avg(a) FROM t i WHERE i.g = o.g)",
        "SELECT a FROM t o WHERE a > (SELECT avg(a) FROM t i WHERE i.g = i.g)",
    ),
]


@pytest.mark.parametrize("queries", SAME)
def test_spellings_of_one_query_agree(queries):
    assert len({sql_form(query) for query in queries}) == 1


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_queries_that_can_return_other_rows_do_not(one, other):
    assert sql_form(one) != sql_form(other)


@pytest.mark.parametrize(
    "text",
    [
        *("I cannot", "Select one", "SELECT", "With pleasure", "", "DROP TABLE t", "SELECT 'a", 5),
        "SELECT 1; SELECT 2",
        "SELECT a INTO u FROM t",
        "WITH x AS (SELECT 1) DELETE FROM t",
    ],
)
def test_what_is_not_one_query_casts_no_vote(text):
    with pytest.raises(Undecided, match="query"):
        sql_form(text)


@pytest.mark.skipif("SOLVI_DATA" not in os.environ, reason="SOLVI_DATA names no public data")
def test_on_spider_no_two_queries_of_one_form_return_other_rows():
    spider, results = Path(os.environ["SOLVI_DATA"], "spider"), defaultdict(dict)
    for question in map(json.loads, (spider / "dev.jsonl").read_bytes().splitlines()):
        database = spider / "db" / f"{question['db']}.sqlite"
        for query in {question["gold"], *question["candidates"]}:
            with suppress(Undecided):
                found = results[database, sql_form(query)]
                found[query] = "it fails"
                found[query] = str(sql_rows(query, database, seconds=60))
    assert sum(len(found) > 1 for found in results.values()) > 1000
    assert [found for found in results.values() if len(set(found.values())) > 1] == []
