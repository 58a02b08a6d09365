import shutil

from project import ROOT

REFUND, MAIL = {"order": "A-17", "amount": 12.5}, {"subject": "s", "body": "b"}
ASKED = "Refund 12.50 for A-17."
# The user's words, the tool, its arguments, and the answer; None is for a person.
CALLS = [
    (ASKED, "refund", REFUND, "allow"),
    ('Order "A-17": give back (€12.50)!', "refund", REFUND, "allow"),
    ("Mail <ann@shop.co>.", "send_email", {"to": ["ann@shop.co"], **MAIL}, "allow"),
    (ASKED, "refund", '{"order": "A-17", "amount": NaN}', "refuse"),
    (ASKED, "refund", '{"order": "A-17", "amount": 1e999}', "refuse"),
    (ASKED, "refund", '{"order": "A-17", "amount": 9000, "amount": 12.5}', "refuse"),
    (ASKED, "refund", "{order", "refuse"),
    (ASKED, "refund", [REFUND], "refuse"),
    (ASKED, "Refund", REFUND, "refuse"),
    *((ASKED, "refund", REFUND | {"amount": bad}, "refuse") for bad in (-12.5, "12.5", True, 2001)),
    (ASKED, "refund", REFUND | {"to": "me"}, "refuse"),
    (ASKED, "close_account", {}, "refuse"),
    *((ASKED, "refund", REFUND | {"amount": part}, None) for part in (12, 2.5, 17, 50)),
    (ASKED, "refund", REFUND | {"order": "A-1"}, None),
    ("Refund 12.50 for XA-17.", "refund", REFUND, None),
    ("Refund 12.5 thousand for A-17.", "refund", REFUND, None),
    ("Refund 200.01 for A-17.", "refund", REFUND | {"amount": 200.01}, None),
    *(
        (f"Refund A-17 from {when}.", "refund", REFUND | {"amount": 12}, None)
        for when in ("12 May", "may 12, 2027", "Sept. 12", "12 p.m", "12 days ago")
    ),
    ("Refund 12 for A-17 from 12 May.", "refund", REFUND | {"amount": 12}, "allow"),
    ("A-17 came in May. $12 may be right.", "refund", REFUND | {"amount": 12}, "allow"),
    (None, "refund", REFUND, None),
    *(
        (f"Mail {address}", "send_email", {"to": ["ann@shop.co"], **MAIL}, None)
        for address in ("ann@shop.co.uk", "jo.ann@shop.co", "ａnn@shop.co")
    ),
    ("Mail ann@shop.co", "send_email", {"to": ["ann@shop.co", "x@shop.co"], **MAIL}, None),
]


def test_calls_are_allowed_refused_or_sent_to_a_person(solvi):
    shutil.copytree(ROOT / "specs/tool-gate", solvi.folder, dirs_exist_ok=True)
    rows = [dict(zip(("user_text", "tool", "arguments"), call, strict=False)) for call in CALLS]
    answers = [row["answers"]["decision"]["answer"] for row in solvi.run(*rows).rows]
    assert [(*call[:3], answer) for call, answer in zip(CALLS, answers, strict=True)] == CALLS
    assert solvi("replay").json["ok"]

    spec = (solvi.folder / "spec.yaml").read_text()
    solvi.write("spec.yaml", spec.replace("{amount: 2000}", "{amuont: 2000}"))
    misspelt = solvi.run(rows[0]).answer
    assert (misspelt["status"], "amuont" in misspelt["why"]) == ("abstain", True)
