"""Files as people save them give the clean file's result, or a message that names the cause."""

import csv
import gzip
import io
import json
import random
from datetime import date, timedelta
from decimal import Decimal

import pytest
from project import cap_resources

from solvi_cli.values.spelling import read_moment, read_number

SPEC = """
inputs: {code: str, due_date: date, amount: decimal, paid: bool}
facts: {row: {expr: "[code, due_date, amount, paid]"}}
questions: {ok: {expr: "True", returns: row}}
"""
CLEAN = [["007", "2026-04-03", "1234.50", True], ["é; x", "2026-04-25", "-0.10", False]]
JSON_ROWS = [
    '{"code": "007", "due_date": "2026-04-03", "amount": 1234.50, "paid": true}',
    '{"code": "é; x", "due_date": "25 April 2026", "amount": -0.10, "paid": "no"}',
]
PRETTY = [row.replace(", ", ",\n  ").replace("{", "{\n  ").replace("}", "\n}") for row in JSON_ROWS]
HEADER = "code,due_date,amount,paid\n"
FILES = {
    "plain.jsonl": "\n".join(JSON_ROWS),
    "windows.jsonl": "\ufeff" + "\r\n\r\n".join(JSON_ROWS) + "\r\n",
    "from-jq.jsonl": "\n".join(PRETTY),
    "array.json": f"[{', '.join(JSON_ROWS)}]",
    "pretty.JSON": "[\n" + ",\n".join(PRETTY) + "\n]\n",
    "lines.json": "\n".join(JSON_ROWS),
    "day-first.json": "\n".join(JSON_ROWS)
    .replace("2026-04-03", "03/04/2026")
    .replace("25 April 2026", "25/04/2026"),
    "list.yaml": """
- {code: 007, due_date: 2026-04-03, amount: 1234.50, paid: yes}
- {code: é; x, due_date: 2026-04-25, amount: -0.10, paid: off}""",
    "documents.yml": "\n---\n".join(JSON_ROWS),
    "plain.csv": HEADER + "007,2026-04-03,1234.50,true\né; x,2026-04-25,-0.10,false\n",
    "german.csv": "\ufeffOffene Posten;;;\r\n;;;\r\n Code ;Due Date;AMOUNT;Paid;\r\n"
    '007;03.04.2026;1.234,50 €;1;\r\n;;;\r\n"é; x";25.04.2026;-0,10;0;\r\n',
    "american.csv": 'Amount\n\nCode, Due-Date, Amount, Paid\n007, 4/3/2026, "$1,234.50", TRUE\n'
    "é; x, 4/25/2026 12:00 AM, (0.10), FALSE",
    "british.tsv": HEADER.replace(",", "\t") + "007\t03/04/2026\t1 234.50\tY\r"
    "é; x\t25/04/2026\t−0.10\tN\r",
    "joined.csv": f'{HEADER}007,"Friday, April 3rd, 2026",1234.50,yes\n'
    f"{HEADER}é; x,25-Apr-2026,-.10,no\n",
}
FILES["excel.txt"] = FILES["british.tsv"].encode("utf-16")
FILES["powershell.jsonl"] = ("\ufeff" + FILES["plain.jsonl"]).encode("utf-16-be")
FILES["export.csv.gz"] = gzip.compress(FILES["german.csv"].encode())


def decide(solvi, name, content, *flags, **options):
    solvi.write("spec.yaml", SPEC)
    solvi.write(name, content if isinstance(content, bytes) else content.encode())
    return solvi("run", name, *flags, **options)


def values(result):
    return [row.get("error") or row["answers"]["ok"].get("value") for row in result.rows]


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_gives_the_same_facts(solvi, name):
    assert values(decide(solvi, name, FILES[name])) == CLEAN
    assert solvi("replay").code == 0


@pytest.mark.parametrize("name", ["plain.jsonl", "from-jq.jsonl", "pretty.JSON"])
def test_stdin_takes_json_in_any_layout(solvi, name):
    solvi.write("spec.yaml", SPEC)
    assert values(solvi("run", "-", stdin=FILES[name])) == CLEAN


@pytest.mark.parametrize(
    ("name", "content", "flags", "expected"),
    [
        ("a.csv", HEADER + "x,03/04/2026,1,1", ["--dates", "mdy"], ["x", "2026-03-04", "1", True]),
        (
            "a.json",
            '{"code": "x", "due_date": "03/04/2026", "amount": 1.5, "paid": 1}',
            ["--dates", "dmy"],
            ["x", "2026-04-03", "1.5", True],
        ),
        (
            "a.csv",
            HEADER.replace(",", ";") + "x;2026-01-01;1.234;1",
            ["--decimal", "comma"],
            ["x", "2026-01-01", "1234", True],
        ),
        (
            "a.csv",
            (HEADER + "é,2026-01-01,1,1").encode("cp1252"),
            ["--encoding", "cp1252"],
            ["é", "2026-01-01", "1", True],
        ),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(solvi, name, content, flags, expected):
    refused = decide(solvi, name, content)
    assert (refused.code, flags[0] in refused.stderr) == (2, True)
    assert values(decide(solvi, name, content, *flags)) == [expected]
    assert solvi("replay").code == 0


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"code": "x",', "not JSON"),
        ("{'code': 1}", "not JSON"),
        ('{"amount": NaN}', "NaN is not JSON"),
        ('{"amount": 1, "amount": 2}', "duplicate key 'amount'"),
        ('{"amount": 1, "amount": "\\u003a"}', "duplicate key 'amount'"),
        ('{"amount" : 1, "amount": 2}', "duplicate key 'amount'"),
        ('{"amount": 1, "at": "9:30", "of": [{"n": 1, "n": 2}]}', "duplicate key 'n'"),
        ('{"amount": true}', "amount: True is not a decimal"),
        ('{"due_date": "2026-02-30"}', "not a date"),
        ('{"due_date": "3/4/26"}', "four digits"),
        ("[1]", "a row is a JSON object"),
        ('{"x": ' + "[" * 200 + "]" * 200 + "}", "nested more than 100"),
        ('{"x": ' + "[" * 200_000 + "]" * 200_000 + "}", "nested more than 100"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_line_costs_only_itself(solvi, bad, cause):
    result = decide(solvi, "a.jsonl", f"{JSON_ROWS[0]}\n{bad}\n{JSON_ROWS[1]}\n")
    first, error, last = values(result)
    assert (result.code, [first, last]) == (2, CLEAN)
    assert error.startswith("a.jsonl:2: ")
    assert cause in error


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER + "x,2026-01-01,1,50,true", "a.csv:2: 5 cells under a header of 4"),
        (HEADER + 'x,2026-01-01,"1,true\nx,2026-01-01,1,true', "a.csv:2: not CSV"),
        ("code,amount,Amount\nx,1,2", "two columns are 'amount'"),
        ("x,2026-01-01,1,true", "no header row"),
        (HEADER, "no rows"),
    ],
)
def test_a_broken_table_says_where(solvi, content, cause):
    result = decide(solvi, "a.csv", content)
    assert (result.code, cause in result.stderr) == (2, True)


def test_an_empty_cell_is_a_missing_fact(solvi):
    result = decide(solvi, "a.csv", HEADER + "x,2026-01-01,,true")
    assert (result.code, "'amount' is missing" in result.answer["why"]) == (3, True)


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.yaml"])
def test_a_row_past_the_size_limit_is_refused(solvi, name):
    start = HEADER if name == "a.csv" else '{"code": "'
    result = decide(solvi, name, start + "x" * (70 << 20) + '"}', preexec_fn=cap_resources)
    assert (result.code, "32 MiB" in result.stderr) == (2, True)


def test_a_long_array_is_read_across_buffers(solvi):
    solvi.write("spec.yaml", "questions: {ok: {expr: 'True', returns: n}}")
    solvi.write("a.json", json.dumps([{"n": n, "pad": "]" * 90} for n in range(3000)], indent=1))
    assert values(solvi("run", "a.json")) == list(range(3000))


def test_csv_results_keep_formulas_as_text(solvi):
    solvi.write("spec.yaml", "questions: {ok: {expr: 'True', returns: x}}")
    rows = {"id": "=1+1", "x": "@cmd\nnext"}, {"id": "b", "x": -5}, {"id": "c", "x": " -2+3"}
    table = list(csv.DictReader(io.StringIO(solvi.run(*rows, flags=["--format", "csv"]).stdout)))
    assert [(row["id"], row["ok"], row["ok.value"]) for row in table] == [
        ("'=1+1", "yes", "'@cmd\nnext"),
        ("b", "yes", "-5"),
        ("c", "yes", "' -2+3"),
    ]


def test_spelled_dates_and_numbers_read_back():
    chance = random.Random(5)
    for _ in range(1000):
        day = date(1950, 1, 1) + timedelta(chance.randrange(40_000))
        for form in "%Y/%m/%d", "%d.%m.%Y", "%b %d, %Y", "%a %d %B %Y", "%d/%m/%Y 00:00":
            assert read_moment(day.strftime(form), "dmy").date() == day
        number = Decimal(chance.randrange(-(10**9), 10**9)).scaleb(-chance.randrange(5))
        assert Decimal(read_number(f"{number:,f}", "point")) == number
        swapped = f"{number:,f}".translate(str.maketrans(",.", ".,"))
        assert Decimal(read_number(swapped, "comma")) == number


@pytest.mark.parametrize(
    ("other", "day"), [("2026-01-01", "2026-04-03"), ("03.25.2026", "2026-03-04")]
)
def test_dots_put_the_day_first_unless_the_file_shows_otherwise(solvi, other, day):
    result = decide(solvi, "a.csv", f"{HEADER}a,03.04.2026,1,y\nb,{other},1,y\n")
    assert values(result)[0][1] == day


def test_a_later_row_of_json_settles_a_date(solvi):
    days = ("2026-01-01", "03/04/2026", "25/04/2026")
    rows = [json.dumps({"code": "a", "due_date": day, "amount": 1, "paid": True}) for day in days]
    assert values(decide(solvi, "a.jsonl", "\n".join(rows)))[1][1] == "2026-04-03"


def test_a_number_with_an_exponent_has_no_thousands(solvi):
    result = decide(solvi, "a.csv", f"{HEADER}a,2026-01-01,1.725E+01,y\n")
    assert values(result)[0][2] == "17.25"


def test_a_decimal_keeps_its_digits_beside_a_lone_surrogate(solvi):
    row = JSON_ROWS[0].replace("007", "\\ud800").replace("1234", "12345678901234567890")
    assert values(decide(solvi, "a.jsonl", row))[0][2] == "12345678901234567890.50"


@pytest.mark.parametrize(
    ("rule", "answer"),
    [
        ("expr: amount < limit", None),
        ("expr: amount == 9", None),
        ("expr: 'amount in (8, 9)'", None),
        ("expr: not vip", None),
        ("rule: rules.bare", None),
        ("rule: rules.typed", "yes"),
        ("expr: int(amount) < int(limit)", "yes"),
        ("expr: amount == '9' and amount is not None", "yes"),
        ("expr: code == code", "yes"),
    ],
)
def test_an_untyped_cell_is_never_compared_as_text_by_mistake(solvi, rule, answer):
    solvi.write(
        "rules.py",
        """
        def bare(amount, limit): return amount < limit
        def typed(amount: int, limit: int): return amount < limit
        """,
    )
    solvi.write("spec.yaml", f"questions:\n  ok:\n    {rule}")
    solvi.write("a.csv", "amount,limit,vip,code\n9,10,FALSE,007\n")
    result = solvi("run", "a.csv")
    if answer:
        assert result.answer["answer"] == answer
    else:
        assert (result.code, "give its type under `inputs:`" in result.json["error"]) == (2, True)


def test_an_unclosed_quote_names_the_lines_that_it_took(solvi):
    row = "a,2026-01-01,1,y\n"
    first, last = values(decide(solvi, "a.csv", f'{HEADER}"{row * 3}"b",2026-01-01,1,y\n{row}'))
    assert ("lines 2 to 5" in first, last[0]) == (True, "a")


def test_the_rest_of_an_endless_cell_is_not_taken_for_rows(solvi):
    row = f"{'a' * 1000},2026-01-01,1,y\n"
    (only,) = values(decide(solvi, "a.csv", f'{HEADER}"{row * 34_000}', preexec_fn=cap_resources))
    assert "32 MiB at most" in only
