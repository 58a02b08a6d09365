"""A payment is made if `amount <= limit`, and no way of writing a file may make a wrong one."""

import json
import random

import pytest

import solvi_cli
from solvi_cli.errors import SolviError
from solvi_cli.spec.loader import load_spec
from solvi_cli.tables.reader import read_rows

SPEC = """
inputs: {amount: decimal, limit: {type: decimal, default: 1000}}
questions: {pay: {expr: "amount <= limit"}}
"""


def read(solvi, name, content, spec=SPEC):
    """Each row's facts as text, or its problem."""
    inputs = load_spec(solvi.write("spec.yaml", spec)).inputs
    try:
        return [
            row.problem or " ".join(map(str, inputs.facts(row.data).values()))
            for row in read_rows(solvi.write(name, content.encode()), inputs)
        ]
    except SolviError as error:
        return [str(error)]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.tsv", "id\tamount\na\t2.500", None),
        ("a.tsv", "id\tamount\na\t2.125", None),
        ("a.tsv", "id\tamount\na\t2,500", None),
        ("a.csv", "id|amount\na|2.500", None),
        ("a.csv", "id,amount\na,12.000 €", None),
        ("a.csv", "id,amount\na,€1.234", None),
        ("a.csv", "id,amount\na,2.500", None),
        ("a.csv", "id,amount,booked\na,12.345,03.04.2026", None),
        ("a.csv", 'id,amount,fee\na,12.345,"1,50"', None),
        ("a.csv", "id;amount;currency\na;12,345;USD", None),
        ("a.csv", "id,amount\na,1.234\nb,900", None),
        ("a.csv", "id;amount\na;$12,000", None),
        ("a.csv", "id;amount\na;12,000", None),
        ("a.csv", "amount,limit\n12.000 €,99.50", None),
        ("a.csv", "id;amount\na;2.500\nb;1,5\nc;1.5", None),
        ("a.tsv", "id\tamount\na\t2.500\nb\t7,50", "2500 1000"),
        ("a.csv", 'id,amount\na,12.000 €\nb,"1.200,50 €"', "12000 1000"),
        ("a.csv", "id;amount\na;$12,000\nb;$5.25", "12000 1000"),
        ("a.csv", "amount;limit\n12.000 €;99,50", "12000 99.50"),
        ("a.csv", "id,amount\na,2.500\nb,0.125", "2.500 1000"),
        ("a.csv", "id,amount\na,3.450\nb,3.459", "3.450 1000"),
        ("a.csv", "id;amount\na;1,234", "1.234 1000"),
    ],
)
def test_thousands_are_settled_by_the_table_or_refused(solvi, name, content, expected):
    first = read(solvi, name, content)[0]
    assert first == expected if expected else "--decimal" in first


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,amount\na,5\nb,7.50\nTotal,12.50", ["5", "7.50"]),
        (
            "id;amount\na;1.000,5\nz;0\nSumme:;1.000,5\nb;2\nSubtotal;2\nGESAMT;1.002,5",
            ["1000.5", "0", "2"],
        ),
        ("id,vendor,amount\na,Shell,5\nb,Total,5", ["5", "5"]),
        ("vendor,amount\nShell,5\nTotal,9", ["5", "9"]),
        ("vendor,amount\nShell,5\nTotal,5", ["5", "this"]),
        ("op,amount,limit\nmin,1,4\nmax,2,4\nsum,3,4", ["1", "2", "this"]),
        ("id,vendor,amount\na,Shell,5\n,Total,900", ["5", "this"]),
    ],
)
def test_a_totals_row_is_not_decided(solvi, content, expected):
    assert [row.split()[0] for row in read(solvi, "a.csv", content)] == expected


def test_a_whole_number_has_thousands_unless_they_could_be_decimals(solvi):
    first, second = read(solvi, "a.csv", 'amount\n"12,000"\n12.000', SPEC.replace("decimal", "int"))
    assert (first, "--decimal" in second) == ("12000 1000", True)


def test_a_number_that_a_comma_splits_in_yaml_is_refused(solvi):
    rows = "- {amount: 1,500}\n- {amount: 5, fees: [{net: 12,50 €}]}\n- {amount: 5, 7: [1, null]}"
    split, nested, whole = read(solvi, "a.yaml", rows)
    assert "cuts 'amount' short" in split and "cuts 'net' short" in nested and whole == "5 1000"


NEAR = ["Limit (EUR)", "limit_eur", "creditLimit", "Limits", "limti", "lim", "Kreditlimit", "límit"]


@pytest.mark.parametrize("key", NEAR)
def test_a_misnamed_input_never_gets_its_default(solvi, key):
    files = {
        "a.csv": f"amount,{key}\n900,100\n",
        "a.jsonl": json.dumps({"amount": 900, key: 100}),
        "a.yaml": f"amount: 900\n{key}: 100",
    }
    for name, content in files.items():
        (problem,) = read(solvi, name, content)
        assert f"'{key}' looks like the input 'limit'" in problem


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "amount,unlimited,delimiter,time,note\n900,a,b,c,d\n"),
        ("a.csv", "amount,limit,limit note\n900,,raised in May\n"),
        ("a.jsonl", '{"amount": 900, "limit": null, "limit_note": "none"}'),
    ],
)
def test_other_fields_leave_the_default_alone(solvi, name, content):
    assert read(solvi, name, content) == ["900 1000"]


def test_an_input_that_nothing_reads_has_no_near_misses(solvi):
    spec = SPEC.replace("{amount:", "{customer: str, amount:")
    assert read(solvi, "a.csv", "customer id,amount\n7,900\n", spec) == ["900 1000"]


def test_the_command_and_python_refuse_a_misnamed_key(solvi):
    solvi.write("spec.yaml", SPEC)
    rows = {"amount": 900, "Limit": 100}, {"amount": 900, "limit": None, "LIMIT": 100}
    result = solvi.run(*rows, {"amount": 900})
    assert (result.code, ["error" in row for row in result.rows]) == (2, [True, True, False])
    with solvi_cli.load(solvi.folder / "spec.yaml") as spec:
        for row in rows:
            with pytest.raises(SolviError, match="looks like the input 'limit'"):
                spec.ask(row)


def test_a_parameters_default_and_a_models_are_guarded_too(solvi):
    solvi.write(
        "rules.py",
        """
        from pydantic import BaseModel

        class Line(BaseModel):
            amount: int
            limit: int = 1000

        def pay(lines: list[Line], ceiling: int = 5000):
            return all(line.amount <= min(line.limit, ceiling) for line in lines)

        def high(ceiling: int):
            return ceiling > 1
        """,
    )
    solvi.write("spec.yaml", "questions: {pay: {rule: rules.pay}, high: {rule: rules.high}}")
    nested, parameter, fine = solvi.run(
        {"lines": [{"amount": 900, "Limit": 100}]},
        {"lines": [{"amount": 900}], "Ceiling": 100},
        {"lines": [{"amount": 900, "note": "x"}]},
    ).rows
    assert ("'Limit'" in nested["error"], "'Ceiling'" in parameter["error"]) == (True, True)
    assert fine["answers"]["pay"]["answer"] == "yes"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,amount,limit\na,900,100\nb,900", ["900 100", "cut short"]),
        ("id,amount,limit\na,900\nb,900,\n", ["cut off", "900 1000"]),
        ("limit,amount,note\n100,900\n100,90", ["900 100", "cut short"]),
        ("amount,limit\n900,100\nlimit,amount\n100,900\n", ["900 100"] * 2),
        ("amount,limit\n900,100\n\ufeffLIMIT,x,Amount\n100,y,900\n", ["900 100"] * 2),
        ("id,amount\na,900\nlimit,id,amount\n100,b,900\n", ["900 1000", "900 100"]),
        ("amount\n900\nlimit,amount\n100,900\n", ["900 1000", "900 100"]),
        ("amount,limit\n900,100\nLimit (EUR),amount\n100,900\n", ["900 100", "another header"]),
        ("amount,limit\n900,100\nlimit;amount\n100;900\n", ["900 100", "cut off", "cut off"]),
        ("amount,Limit (EUR)\n900,100\nlimit,amount\n100,900\n", ["looks like"]),
        ("id,amount\na,900\namount;limit\n900;100\n", ["900 1000", "1000", "1000"]),
        ("note,more,amount,limit\namount,limit,900,100\n", ["900 100"]),
        ('note,amount,limit\n"12 in,900,100\n14",5,100\n', ["stray quote"]),
        ('note,amount,limit\n"Dear Sir, no, \nthanks, but, no",900,100\n', ["900 100"]),
    ],
)
def test_rows_that_do_not_match_their_header(solvi, content, expected):
    found = read(solvi, "a.csv", content)
    assert len(found) == len(expected)
    assert all(words in row for words, row in zip(expected, found, strict=True))


def test_text_above_a_fuller_header_is_not_passed_over(solvi):
    spec = "inputs: {a: str, b: {type: str, default: x}}\nquestions: {q: {expr: a == b}}"
    assert read(solvi, "a.csv", "id,a\n1,one\nb,a,id\ny,two,2\n", spec) == ["one x", "two y"]


def test_a_tsv_keeps_every_row_whether_its_quotes_are_stray_or_a_spreadsheets(solvi):
    chance = random.Random(3)
    stray = ['"Big', 'end"', '5" pipe', '"Big" deal', "plain", '"', "plain"]
    quoted = {'"two\nlines"': "two\nlines", '"say ""hi"""': 'say "hi"', "plain": "plain"}
    spec = "inputs: {a: str, n: int, b: str}\nquestions: {q: {expr: 'a + b * n > a'}}"
    for cells in [{cell: cell for cell in stray}] * 10 + [quoted] * 3:
        rows = [(chance.choice([*cells]), n, chance.choice([*cells])) for n in range(20)]
        content = "a\tn\tb\n" + "".join(f"{a}\t{n}\t{b}\n" for a, n, b in rows)
        expected = [f"{cells[a]} {n} {cells[b]}" for a, n, b in rows]
        assert read(solvi, "a.tsv", content, spec) == expected


def test_a_decimal_inside_a_list_keeps_its_digits(solvi):
    solvi.write("rules.py", "from decimal import Decimal\ndef q(amounts: list[Decimal]): ...")
    digits = "12345678901234567.89"
    files = {
        "a.jsonl": f'{{"amounts": [{digits}]}}',
        "a.yaml": f"amounts: [{digits}]",
        "a.csv": f"id,amounts\n1,[{digits}]",
    }
    for name, content in files.items():
        found = read(solvi, name, content, "questions: {q: {rule: rules.q}}")
        assert found == [f"[Decimal('{digits}')]"]


def test_a_quoted_number_reaches_a_part_that_is_an_unhashable_object(solvi):
    source = """
        from dataclasses import dataclass
        @dataclass
        class Known:
            codes: list
            def __call__(self, code): return code in self.codes
        known = Known(["12"])
        """
    solvi.write("rules.py", source)
    solvi.write("spec.yaml", "questions: {ok: {rule: rules.known}}")
    assert solvi.run({"code": "12"}).answer["answer"] == "yes"


@pytest.mark.parametrize("check", ["expr: known and amount <= limit", "call: rules.fits"])
def test_quoted_values_of_untyped_inputs_are_refused_where_text_would_mislead(solvi, check):
    solvi.write("rules.py", "def fits(known, amount, limit): return known and amount <= limit")
    spec = f"checks: {{fits: {{{check}, hard: true}}}}\nquestions: {{pay: {{expr: 'True'}}}}"
    solvi.write("spec.yaml", spec)
    given = [(True, "1000", "900"), ("false", 1, 2), (True, "0800", "0900"), ("007", "a", "b")]
    rows = [{"known": known, "amount": amount, "limit": limit} for known, amount, limit in given]
    too_much, unknown, *fine = solvi.run(*rows).rows
    assert "amount and limit would be compared as text" in too_much["error"]
    assert "known: as text, 'false' counts as true" in unknown["error"]
    assert [row["answers"]["pay"]["status"] for row in fine] == ["ok", "ok"]
