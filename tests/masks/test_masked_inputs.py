import json

import pytest

import solvi_cli

CARD = "4111111111111111"
RULES = """
    def exclaim(value): return value + "!"
    def decade(born): return born.year // 10 * 10
    def broken(value): raise ValueError(value)
    def keyed(value, key): return key
"""


def spec(solvi, inputs, returns="ticket"):
    solvi.write("rules.py", RULES)
    solvi.write(
        "spec.yaml",
        f"inputs: {inputs}\nfacts: {{seen: {{expr: '{returns}'}}}}\n"
        "questions: {q: {expr: 'True', returns: seen}}",
    )


def test_a_mask_is_applied_once_on_every_way_in(solvi):
    spec(solvi, "{ticket: {type: str, mask: rules.exclaim}}")
    for flags in ([], ["--resume"], ["--jobs", 2]):
        assert solvi.run({"ticket": "a"}, flags=flags).answer["value"] == "a!"
    row = {"ticket": "a"}
    with solvi_cli.load(solvi.folder, trace=solvi.folder / "traces.jsonl") as loaded:
        assert loaded.run(row).answers["q"]["value"] == "a!"
    assert row == {"ticket": "a"}
    assert [decision["input"] for decision in solvi.decisions()] == [{"ticket": "a!"}] * 3
    assert solvi("replay").code == solvi("diff", "traces.jsonl").code == 0
    assert solvi.run({"ticket": "a", "expected": {"q": {"value": "a!"}}}, command="test").code == 0


def test_a_mask_is_given_the_typed_value_and_may_return_another_type(solvi):
    inputs = """{
        id: {mask: solvi_cli.masks.emails}, born: {type: date, mask: rules.decade},
        card: {type: int, mask: solvi_cli.masks.cards}, pin: {mask: solvi_cli.masks.drop},
        tail: {type: str, mask: {expr: 'value[-2:]'}}}"""
    spec(solvi, inputs, "[born, card, tail]")
    solvi.write("rows.csv", f"ID,Born,card,pin,tail\na@b.co,31.12.1987,{CARD},9753,0042\n")
    result = solvi("run", "spec.yaml", "rows.csv")
    assert (result.json["id"], result.answer["value"]) == ("[email]", [1980, "[card]", "42"])
    assert solvi.decisions()[0]["input"]["pin"] is None
    assert solvi("replay").code == 0


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("rows.csv", f'ticket,n,day\n{CARD},,\n,x{CARD},\n,,01/02/4111\n1,2,3,{CARD}\n"{CARD}"x'),
        ("rows.jsonl", [{"Ticket": CARD}, {"n": [CARD]}, {"ticket": float(CARD)}, [CARD]]),
        ("rows.jsonl", f'{{"ticket": "{CARD}\n{{"ticket": "{CARD}", "ticket": "{CARD}"}}'),
        ("rows.yaml", f"ticket: [{CARD}\nn: 1"),
        ("rows.yaml", f"ticket: !!int x{CARD}"),
    ],
)
def test_a_bad_row_s_message_does_not_quote_a_masked_value(solvi, name, content):
    masked = "mask: rules.broken"
    spec(
        solvi,
        f"{{ticket: {{type: str, {masked}}}, n: {{type: int, {masked}}}, "
        f"day: {{type: date, {masked}}}}}",
    )
    solvi.write(name, content)
    result = solvi("run", "spec.yaml", name)
    assert result.code == 2 and all("error" in row for row in result.rows)
    assert "4111" not in json.dumps([result.stdout, result.stderr])


def test_a_mask_cannot_read_other_inputs(solvi):
    spec(solvi, "{ticket: {mask: rules.keyed}, key: str}")
    assert "also needs 'key'" in solvi("check", "spec.yaml").stderr


def test_a_value_that_slips_into_another_column_is_kept_nowhere(solvi):
    spec(solvi, "{ticket: {type: str, mask: solvi_cli.masks.cards}, n: int}")
    rows = [f"1,x,refund, {CARD},", f"1,{CARD}", f"card {CARD},x,y,z", f"1,{CARD},a,b,c"]
    solvi.write("rows.csv", "\n".join(["n,id,ticket,note", *rows, "1,t,fine,\n"]))
    result = solvi("run", "spec.yaml", "rows.csv", "--keep", "note")
    assert ["error" in row for row in result.rows] == [True, True, True, True, False]
    assert CARD[:12] not in result.stdout + result.stderr + str(solvi.trace()[1]["input"])


def test_a_masked_documents_name_is_masked_too(solvi):
    spec(solvi, "{file: {type: document, mask: solvi_cli.masks.emails}}", "file")
    for name, text in (("jo@b.co letter", "Hi"), ("jo@c.co letter", "Ho"), ("jo@d.co empty", "")):
        solvi.write(f"mail/{name}.txt", text)
    results = solvi("run", "spec.yaml", "mail"), solvi.run({"file": "mail/jo@e.co gone.txt"})
    assert [row["id"] for row in results[0].rows][:2] == [f"[email] letter.txt#{n}" for n in (1, 2)]
    assert "jo@" not in str([results, solvi.trace()])
    assert solvi("replay").json["ok"]
