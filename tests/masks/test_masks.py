import dataclasses
import random
from decimal import Decimal

import pytest
from stdnum import iban, luhn

from solvi_cli import masks
from solvi_cli.values.document import Document

CARD = "4111111111111111"


@pytest.mark.parametrize(
    ("mask", "label", "values"),
    [
        (
            masks.cards,
            "[card]",
            [
                CARD,
                "4111 1111 1111 1111",
                "4111-1111-1111-1111",
                "4111.1111.1111.1111",
                "3782 822463 10005",
                "4111\u00a01111\n1111 – 1111",
                "４１１１" + "１" * 12,
                "5555 5555 5555 4444",
                "6011111111111117",
                " ".join(CARD),
                "41111111 11111111",
                *(f"4111{gap}1111{gap}1111{gap}1111" for gap in ("/", " | ", ",", " " * 5, "%20")),
            ],
        ),
        (
            masks.emails,
            "[email]",
            ["a@b.co", "Jo.O'Neil+x@mail.example.co.uk", "józef@żółw.pl", "jo%40example.com"],
        ),
        (
            masks.ibans,
            "[iban]",
            [
                "DE89370400440532013000",
                "de89 3704 0044 0532 0130 00",
                "NO93 8601 1117 947",
                "FR14 2004 1010 0505 0001 3M02 606",
                "GB82-WEST-1234-5698-7654-32",
            ],
        ),
        (
            masks.phones,
            "[phone]",
            [
                "+1 415 555 2671",
                "(415) 555-2671",
                "555-123-4567",
                "415.555.2671",
                "4155552671",
                "+44 7700 900123",
                "020 7946 0958",
                "+49 (0)30 901820",
                "06 12 34 56 78",
                "0049 30 901820",
                "+91 98765 43210",
                "415-555-2671 ext. 12",
                "415 555 0132",
                "555 123 4567",
                "+44\u00a020\u00a07946\u00a00958",
                "415‑555‑2671",
            ],
        ),
    ],
)
def test_each_is_hidden_however_it_is_written(mask, label, values):
    for sentence in ("{}", "Use {}.", "({}), or else", "no: {}\nthanks", "<{}>; 2 more"):
        for hide in (mask, masks.personal):
            hidden = {value: hide(sentence.format(value)) for value in values}
            assert hidden == dict.fromkeys(values, sentence.format(label))


def test_neighbours_do_not_shield_a_value():
    assert masks.personal(f"order 2024 {CARD} 12/26 cvv 123") == "order 2024 [card] 12/26 cvv 123"
    assert masks.personal("4111 1111 1111 1111 5555 5555 5555 4444").strip("[card] ") == ""
    assert masks.cards("order 55 41111111 11111111") == "order 55 [card]"
    assert masks.personal(f"卡号{CARD}。card{CARD}") == "卡号[card]。card[card]"
    assert masks.personal("415-555-2671 or 020 7946 0958/a@b.co") == "[phone] or [phone]/[email]"
    assert masks.personal("tel:4155552671, Tel.020 7946 0958") == "tel:[phone], Tel.[phone]"
    assert masks.ibans("IBAN DE89 3704 0044 0532 0130 00 BIC ABC") == "IBAN [iban] BIC ABC"
    assert masks.ibans("DE89 3704 0044 0532 0130 00BIC ABC") == "[iban]BIC ABC"
    assert masks.ibans("toMT84MALT011000012345MTLCAST001Sthanks") == "to[iban]thanks"
    assert masks.personal("INV-2024-000123, +1 2024-000123") == "INV-2024-000123, [phone]"


def test_what_only_looks_alike_is_kept():
    text = (
        "order 4111111111111112 of 01.02.2024, 2024-03-04 12:30:45, $2,125,551,234.50, #123456"
        " 1700000000000 0.4111111111111111 DE00370400440532013000 logo@2x.png lodash@4.17.21"
        " 192.168.100.200"
    )
    assert masks.personal(text) == text


def test_any_valid_number_is_found():
    rng = random.Random(0)
    for _ in range(200):
        digits = "".join(rng.choices("0123456789", k=18))
        card = rng.choice(["40", "51", "22", "35", "62"]) + digits[:13]
        card += luhn.calc_check_digit(card)
        account = f"DE{iban.calc_check_digits('DE00' + digits)}{digits}"
        spaced = " ".join(card[at : at + 4] for at in range(0, 16, 4))
        hidden = masks.personal(f"{rng.choice([card, spaced])} to {iban.format(account)}")
        assert hidden == "[card] to [iban]" == masks.personal(hidden)


def test_numbers_and_nested_values_are_searched():
    @dataclasses.dataclass
    class Customer:
        email: str

    given = {
        "cards": [int(CARD), float(CARD), Decimal(CARD), (CARD.encode(),)],
        "a@b.co": Customer("a@b.co"),
        "c@d.co": [1250, 0.5, float("nan"), Decimal("2125551234.50"), True, None],
    }
    assert masks.personal(given) == {
        "cards": ["[card]", "[card]", "[card]", (b"[card]",)],
        "[email]": {"email": "[email]"},
        "[email] 2": given["c@d.co"],
    }
    with pytest.raises(TypeError):
        masks.personal(object())


def test_a_document_keeps_its_pages():
    hidden = masks.personal(Document.of_pages([f"pay by {CARD}", "write to a@b.co"]))
    assert hidden.pages == ["pay by [card]\f", "write to [email]"]


def test_regions_name_the_numbers_without_a_country_code():
    assert masks.phones("612 34 56 78") == "612 34 56 78"
    assert masks.phones("612 34 56 78", regions=["ES"]) == "[phone]"


@pytest.mark.parametrize("unit", ["1", "4111 ", "a", "a.", "a@", "de12", "( "])
def test_a_long_repetitive_text_does_not_stall_the_search(unit):
    assert masks.personal(unit * (20_000 // len(unit)) + "@").endswith("@")
