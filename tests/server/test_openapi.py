import subprocess

import jsonschema_rs
from project import needs
from served import Served

SPEC = """
    inputs:
      name: str
      count: int
      weight: float
      price: decimal
      urgent: bool
      day: date
      at: datetime
      tags: list
      extra: dict
      anything: any
      file: path
      customer: rules.Customer
    checks:
      few: {expr: count < 10, hard: true, then: {size: large}}
    questions:
      size: {options: [small, large], expr: "'small'", returns: price}
      marks: {options: [1, 2], multi: true, expr: "[1] if urgent else []"}
"""
RULES = """
    from pydantic import BaseModel

    class Address(BaseModel):
        city: str

    class Customer(BaseModel):
        name: str
        addresses: list[Address] = []
"""


def served(solvi):
    solvi.write("spec.yaml", SPEC)
    solvi.write("rules.py", RULES)
    return Served(solvi, "serve")


def test_the_document_is_typed_from_the_spec(solvi):
    with served(solvi) as server:
        document = server.get("/openapi.json").json()
        result = server.run({"count": 1, "price": 2, "urgent": True}).json()

    def fits(name, value):
        return jsonschema_rs.is_valid({**document, "$ref": f"#/components/schemas/{name}"}, value)

    assert fits("Row", {"count": 1, "customer": {"name": "a", "addresses": [{"city": "b"}]}})
    for row in {"count": 1.5}, {"urgent": "maybe"}, {"customer": {"name": "a", "addresses": [{}]}}:
        assert not fits("Row", row)
    assert fits("Result", result)
    result["answers"]["size"]["answer"] = "medium"
    assert not fits("Result", result)


@needs("schemathesis")
def test_it_passes_schemathesis(solvi):
    with served(solvi) as server:
        command = ["schemathesis", "run", f"{server.url}/openapi.json", "--checks=all"]
        command += ["--header", f"Authorization: Bearer {server.token}"]
        command += ["--max-examples=10", "--generation-deterministic"]
        command += ["--suppress-health-check=all"]
        done = subprocess.run(command, cwd=solvi.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
