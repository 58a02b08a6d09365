import random
from urllib.parse import quote

import pytest

from solvi_cli.trace.masking import masked
from solvi_cli.values.secrets import Secrets, passwords_in


def hidden(tree):
    return Secrets(passwords_in(tree)).hide(tree)


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://me:{}@db/shop",
        "mysql+pymysql://me:{}@db:3306/shop?charset=utf8",
        "redis://:{}@cache",
        "https://me:{}@example.com/a",
        "postgres://db/shop?user=me&password={}&sslmode=require",
        "jdbc:sqlserver://db:1433;user=me;password={};encrypt=true",
        "host=db password={} dbname=shop",
        " dbname = shop password = {}\n",
        "Driver={{ODBC Driver 18}};Server=db;UID=me;PWD={};",
        "Data Source=db; User Id=me; Password={}",
    ],
)
def test_a_connection_string_loses_its_password(form):
    rng = random.Random(form)
    for _ in range(50):
        password = "p" + "".join(rng.choices("abcXYZ019!#$%*+-._~:@/", k=rng.randint(1, 20)))
        password = quote(password, safe="") if "://" in form and "=" in form else password
        assert hidden({"a": [form.format(password)]}) == {"a": [form.format("***")]}, password


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (r"host=db password='a b\'c;d' user=me", "host=db password=*** user=me"),
        ("Server=db;Pwd={a;b}}c};Uid=me", "Server=db;Pwd=***;Uid=me"),
        ("Server=db;Password=two words;Uid=me", "Server=db;Password=***;Uid=me"),
        ("mysql://me:two words@db", "mysql://me:***@db"),
        ("postgres://postgres:postgres@db", "postgres://postgres:***@db"),
    ],
)
def test_however_it_is_quoted(text, shown):
    assert hidden([text, "postgres"]) == [shown, "postgres"]


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://db:5432/shop?user=me@x",
        "https://example.com/@me",
        "https://example.com: write to me@example.com",
        "I tried postgres://me:guess@db and it failed",
        "password = input()",
        "user = 1\npassword = 2",
    ],
)
def test_other_text_is_data(text):
    assert passwords_in(text) == {}


def test_a_secret_is_hidden_wherever_it_is_quoted_but_a_common_word_only_in_failures():
    secrets = Secrets(passwords_in("mysql://me:s3cr%2Ft-word@db") | {"production": "${STAGE}"})
    record = {"facts": {"a": "s3cr/t-word, in production"}, "missing": {"b": "no production"}}
    assert secrets.hide(record) == {
        "facts": {"a": "***, in production"},
        "missing": {"b": "no ${STAGE}"},
    }


def test_a_failure_may_quote_a_url_that_nothing_else_shows():
    record = {"why": "cannot reach 'mysql://me:pw@db'", "text": "try mysql://me:pw@db"}
    assert Secrets({}).hide(record) == record | {"why": "cannot reach 'mysql://me:***@db'"}


def test_no_repetitive_text_stalls_the_search():
    for unit in ("a:", "a://", "host=", "host= ", "user=;", "a ", "@", "password='"):
        passwords_in(
            [f"{start}{unit * (8000 // len(unit))} password=@\0 !" for start in ("", "a://")]
        )


@pytest.mark.parametrize(
    ("text", "keyed"),
    [
        ("see postgresql://me:pw@db/shop", "see postgresql://me:***@db/shop"),
        ('postgres://me:p@"w@db:5432/shop', "postgres://me:***@db:5432/shop"),
        ("/spec/postgresql:/me:pw@db/shop", "/spec/postgresql:/me:***@db/shop"),
        ("postgresql://db/shop?password=pw&user=me", "postgresql://db/shop?password=***&user=me"),
        ("postgresql://db:5432/shop?user=me@x", "postgresql://db:5432/shop?user=me@x"),
        ("postgres, and /login?password=kept", "postgres, and /login?password=kept"),
    ],
)
def test_keys_of_stored_traces_keep_their_form(text, keyed):
    assert masked([text, "a@b"]) == [keyed, "a@b"]
