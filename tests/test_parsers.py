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
        ("12345678901234567890123456789012345", "12345678901234567890123456789012345"),
    ],
)
def test_last_number(reply, number):
    assert isinstance(last_number(reply), Decimal)
    assert str(last_number(reply)) == number


@pytest.mark.parametrize("reply", ["I do not know", "1/0"])
def test_a_reply_without_a_number_is_rejected(reply):
    with pytest.raises(ValueError, match="number"):
        last_number(reply)


def test_a_reply_that_repeats_itself_is_still_read():
    assert code_block("~" * 200_000 + ".").endswith("~.")
    assert code_block("```a``` " * 50_000) == "a"
