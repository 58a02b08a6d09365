from decimal import Decimal

import pytest

from solvi_cli.parsers import code_block, last_number


@pytest.mark.parametrize(
    "reply",
    [
        "SELECT 1",
        "Here you are:\n```sql\nSELECT 1\n```\nIt selects one.",
        "```\r\nSELECT 1\r\n```",
        "Sure: ```SQL\nSELECT 1```",
        "```sql\nSELECT 1\n``` Hope that helps.",
        "```sql\nSELECT 1``` Hope that helps.",
        "```SELECT 1```",
        "```sql SELECT 1```",
        "~~~sql\nSELECT 1\n~~~",
        "1. Run it:\n   ```sql\n   SELECT 1\n   ```",
        "```sql\nSELECT 2\n```\nNo, rather:\n```sql\nSELECT 1\n```",
        "```sql\nSELECT 2\n```\nIn SQLite:\n```sqlite\nSELECT 1\n```",
        "```PostgreSQL\nSELECT 2\n```\nOr rather:\n```sql\nSELECT 1\n```",
        "```sql\nwith t as (SELECT 2) TABLE t\n```\nSimpler:\n```\nSELECT 1\n```",
        "```\nSELECT 2\n```\nNo, rather:\n```sql\nSELECT 1\n```",
        '```sql title="one.sql" {1,3}\nSELECT 1\n```',
        "```sql:one.sql\nSELECT 1\n```",
        "``` oracle one.sql\nSELECT 1\n```",
        "```sql\nSELECT 1\n```\nIt prints:\n```\n1\n```",
        "```sql\nSELECT 1\n```\nFor example, for one year:\n```sql\nSELECT 2020\n```",
        "```sql\nSELECT 1\n```\nIf you want names too:\n```sql\nSELECT 1, name\n```",
        "```sql\nSELECT 2\n```\nThat is wrong. If you want one:\n```sql\nSELECT 1\n```",
        "```bash\npip install duckdb\n```\nThen:\n```sql\nSELECT 1\n```",
        "```sql\nSELECT 1\n```\nAn index helps:\n```sql\nCREATE INDEX i ON t (a)\n```",
        "```sql\nSELECT 1\n```\nIt gives\n```sql\nid | name\n1 | Ann\n```",
        "```sql\nSELECT 2\n```\nThat is wrong. A right example:\n```sql\nSELECT 1\n```",
        "```sql\nCREATE TABLE t (a)\n```\nAn example query:\n```sql\nSELECT 1\n```",
    ],
)
def test_code_block_finds_the_code(reply):
    assert code_block(reply) == "SELECT 1"


@pytest.mark.parametrize(
    ("opening", "code"),
    [
        ("```sql ", "SELECT name\nFROM t"),
        ("~~~sqlite ", "SELECT a, b\nFROM t"),
        ("```", "WITH t AS (SELECT 1)\nSELECT * FROM t"),
        ("```", "SELECT\n  name FROM t"),
        ("```", "SELECT t.name\nFROM t"),
        ("```python ", "def f():\n    return 1"),
        ("```py ", "x=1\nprint(x)"),
        ("```", "text = 1\nprint(text)"),
        ("```json", '{"a": 1,\n "b": 2}'),
        ("```json ", "{\n}"),
    ],
)
def test_code_may_start_on_the_fences_line(opening, code):
    assert code_block(f"{opening}{code}\n{opening[:3]}") == code


@pytest.mark.parametrize(
    ("later", "is_example"),
    [
        ("print(add(1, 2))", True),
        (">>> sum([1])\n1", True),
        ("def test_add():\n    assert add(1, 2) == 3", True),
        ("def add(a, b):\n    return b + a\nprint(add(1, 2))", False),
        ("def plus(a, b):\n    return b + a", False),
    ],
)
def test_a_block_that_only_uses_the_code_does_not_replace_it(later, is_example):
    code = "def add(a, b):\n    return a - b"
    reply = f"```python\n{code}\n```\nAnd:\n```python\n{later}\n```"
    assert code_block(reply) == (code if is_example else later)


def test_backticks_inside_code_do_not_close_the_block():
    assert code_block('```python\nfence = "```"\n```') == 'fence = "```"'
    assert code_block("````md\n```\nx\n```\n````") == "```\nx\n```"


def test_code_block_takes_the_language_asked_for():
    reply = "```bash\npip install x\n```\n```python\nimport x\n```"
    assert code_block(reply, language="python") == code_block(reply, language="py") == "import x"
    with pytest.raises(ValueError, match="no sql block"):
        code_block(reply, language="sql")


@pytest.mark.parametrize("reply", ["", "```sql\n```", "```sql\nDELETE FROM t"])
def test_an_empty_or_unfinished_block_is_rejected(reply):
    with pytest.raises(ValueError, match="code"):
        code_block(reply)


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("3 + 4 = 7, so the answer is 18.", "18"),
        ("she owes -$1,250.50.", "-1250.5"),
        ("It falls to −3", "-3"),
        ("pages 10-15", "15"),
        ("1,2,3", "3"),
        (r"\boxed{1{,}000}", "1000"),
        (r"so $-\frac{3}{4}$", "-0.75"),
        ("about 3/4 of it", "0.75"),
        ("p = .5", "0.5"),
        ("and so...5", "5"),
        ("6.02e3 atoms", "6020"),
        ("#### 72.00", "72"),
        ("The area is 25 m^2.", "25"),
        ("It emits 40 kg of CO2", "40"),
        (r"so $9.8 \text{ m/s}^2$", "9.8"),
        ("an area of 25 m2", "25"),
        ("3 1/2 cups", "3.5"),
        ("-3½", "-3.5"),
        (r"2\dfrac{1}{4}", "2.25"),
        (r"\frac34", "0.75"),
        (r"\frac{1{,}000}{-8}", "-125"),
        (r"\boxed{12\,500}", "12500"),
        (r"\$10,\!000", "10000"),
        ("In 2023 12 500 came", "12500"),
        ("Paper A4 100", "100"),
        (r"6 \times 10^{4}", "60000"),
        ("1.5 × 10⁻³ m", "0.0015"),
        ("about 10^6", "1000000"),
        ("₹1,25,000", "125000"),
        ("CHF 1'234.50", "1234.5"),
        ("1.234,50", "1234.5"),
        ("Summe 350,00", "350"),
        ("350,00 und 1.200", "1200"),
        ("0.4 times 3 is 1.200", "1.2"),
        ("about 3.142", "3.142"),
        ("within thirty (30) days", "30"),
        ("(or 40)", "40"),
        ("３．５", "3.5"),
        ("٣٫٥", "3.5"),
        ("温度は-5度", "-5"),
        ("x = - 5", "-5"),
        (r"\boxed{-\,5}", "-5"),
        (r"so -\$5", "-5"),
        ("**Answer**—40", "40"),
        ("It is negative 5", "-5"),
        ("-USD 40", "-40"),
        ("It costs $2.5 million.", "2500000"),
        ("3 mln people", "3000000"),
        ("a $5 T-shirt", "5"),
        ("1.5万元", "15000"),
        ("5千克", "5"),
        ("**42**, as one can see", "42"),
        ("She has 5 quarters, at $3/hour", "3"),
        ("12345678901234567890123456789012345", "12345678901234567890123456789012345"),
    ],
)
def test_last_number(reply, number):
    assert isinstance(last_number(reply), Decimal)
    assert str(last_number(reply)) == number


@pytest.mark.parametrize(
    "reply",
    [
        *("I do not know", "1/0", "1,5", "(10,15)", "1.2.3", "1,2345,678", "12.000 €", "3-1/2"),
        *("3 5/2", "2^{10}", "5²", "2**3", "1e99999", "9" * 5000, "5:30", "2024-01-05", "3/4/2026"),
        *(r"2\sqrt{3}", "√2", r"3\pi", r"\frac{\pi}{2}", r"\frac{3}{x}", "x/2", "3 + 4", "2x-5"),
        *(r"0.\overline{3}", "1 gives e^2", "2 and a half", "1万5000", "3 million 500 thousand"),
        *("300K", "Toner 2 138.00", "Credit 10.00-", "3.141 592", "-(5)", "12,50 und 1,200"),
        *("0x1F", "it is 0xFF.", "0xA3", "0b101", "3 mn users"),
        *("1.200", "Net (40)", "a loss of $(1,200.50).", "($40)", "(40 €)", "5(40)"),
    ],
)
def test_a_number_that_cannot_be_read_whole_is_rejected(reply):
    with pytest.raises(ValueError, match="number"):
        last_number(reply)


def test_the_decimal_mark_can_be_given():
    assert [last_number(n, decimal="comma") for n in ("1,5", "12.000 €", "0.5")] == [1.5, 12e3, 0.5]


def test_a_reply_that_repeats_itself_is_still_read():
    assert code_block("~" * 200_000 + ".").endswith("~.")
    assert code_block("```a``` " * 50_000) == "a"
    assert last_number("1 " * 20_000 + " " * 50_000 + "one " * 20_000 + "or 7") == 7
