import pytest
from chat_stub import ChatStub


@pytest.fixture
def model():
    with ChatStub(respond="fine") as stub:
        yield stub


@pytest.fixture
def gated(solvi):
    """A spec whose rows wait until the file that they name in `until` exists."""
    solvi.write(
        "rules.py",
        """
        import os, time
        from pathlib import Path

        def waited(until=None):
            if until:
                Path(f"{until}.reached").touch()
            while until and not os.path.exists(until):
                time.sleep(0.01)
            return os.getpid()
        """,
    )
    return solvi.write(
        "spec.yaml",
        """
        inputs: {amount: decimal, day: date, until: str, note: any}
        facts:
          pid: {call: rules.waited, recorded: true}
        checks:
          small: {expr: amount < 100, hard: true, then: {pay: no}}
        questions:
          pay: {expr: pid > 0, returns: amount}
        """,
    )


@pytest.fixture
def asking(solvi, model):
    return solvi.write(
        "spec.yaml",
        f"""
        name: notes
        inputs: {{text: str}}
        models:
          writer: {{url: "{model.url}", model: small, retries: 0, max_tokens: 9, concurrency: 2,
                   price: {{input: 1000, output: 2000}}}}
        generators:
          first: {{model: writer, prompt: "{{{{ text }}}}"}}
          second: {{model: writer, prompt: "Again: {{{{ first }}}}"}}
        checks:
          short: {{expr: len(text) < 50, hard: true, then: {{send: no}}}}
        questions:
          send: {{expr: "True", returns: second}}
        """,
    )
