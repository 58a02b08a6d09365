import json

import pytest

from solvi_cli.sql.postgres import without_passwords


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("postgresql://me:pw@db/shop", "postgresql://me:***@db/shop"),
        ('postgres://me:p@"w@db:5432/shop', "postgres://me:***@db:5432/shop"),
        ("/spec/postgresql:/me:pw@db/shop", "/spec/postgresql:/me:***@db/shop"),
        ("postgresql://db/shop?password=pw&user=me", "postgresql://db/shop?password=***&user=me"),
        ("postgresql://me@db:5432/shop", "postgresql://me@db:5432/shop"),
        ("postgresql://db:5432/shop?user=me@x", "postgresql://db:5432/shop?user=me@x"),
        ("postgres, and /login?password=kept", "postgres, and /login?password=kept"),
    ],
)
def test_passwords_are_masked_in_json(text, masked):
    line = json.dumps([text, "a@b"], separators=(",", ":")).encode()
    assert json.loads(without_passwords(line)) == [masked, "a@b"]
