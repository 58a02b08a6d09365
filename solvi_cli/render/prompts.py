"""What rows would send, as JSON and for a terminal."""

from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile

from solvi_cli.audit.prompts import Prompt, RowPrompts
from solvi_cli.features.blocks import Block, Entries, Entry, Passage, Section, answer_text
from solvi_cli.models.request import text_in
from solvi_cli.render.console import Output
from solvi_cli.values.display import as_text, counted
from solvi_cli.values.jsontext import dumps


def show_prompts(rows: Iterable[RowPrompts], problems: list[str], output: Output) -> None:
    """`problems` is complete once the rows have been gone through."""
    if output.as_json:
        _as_json(rows, problems, output)
        return
    from rich.text import Text

    from solvi_cli.render.explanation import lines_of

    for row in rows:
        section = Section(f"Row {as_text(row['id'])}", list(_blocks(row)))
        lines = lines_of(section, 0, output.console.width, output.console)
        output.show(Text("\n").join([*lines, Text()]), laid_out=True)


def _as_json(rows: Iterable[RowPrompts], problems: list[str], output: Output) -> None:
    """The rows wait in a file, so that memory stays flat and an error leaves no half an object."""
    with TemporaryFile() as file:
        for index, row in enumerate(rows):
            file.write(b"," * bool(index) + dumps(row))
        file.seek(0)
        output.write(dumps({"ok": not problems, "problems": problems})[:-1] + b',"rows":[')
        while chunk := file.read(1 << 20):
            output.write(chunk)
        output.write(b"]}\n")


def _blocks(row: RowPrompts) -> Iterator[Block]:
    yield from map(_prompt, row["prompts"])
    untold = [Entry(each["part"], each["why"]) for each in row["not_shown"]]
    if more := row["more_requests"]:
        untold.append(Entry("in all", f"replies could lead to {counted(more, 'more request')}"))
    if untold:
        yield Section("Not shown", [Entries(untold)])
    if answers := row["answers"].items():
        told = [Entry(q, a["why"], answer_text(a["answer"]), a["status"]) for q, a in answers]
        yield Section("Decided with no request", [Entries(told)])


def _prompt(prompt: Prompt) -> Section:
    blocks: list[Block] = [Passage(turn["role"], text_in(turn)) for turn in prompt["messages"]]
    images = ("{media_type}, {width} x {height}".format(**image) for image in prompt["images"])
    entries = [Entry("image", image) for image in images]
    for field in dict.fromkeys(field for body in prompt["requests"] for field in body):
        values = [as_text(body.get(field, "-")) for body in prompt["requests"]]
        entries.append(Entry(field, ", ".join(values) if len(set(values)) > 1 else values[0]))
    note = f"{counted(len(prompt['requests']), 'sample')} from {prompt['model']}"
    note += ", if the checks pass" * prompt["after_checks"]
    return Section(f"Prompt {prompt['part']}", [*blocks, Entries(entries)], note)
