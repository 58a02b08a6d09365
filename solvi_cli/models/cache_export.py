"""A cache as a recording: one file that stands in for a server."""

from collections.abc import Iterator
from pathlib import Path

from solvi_cli.models.cache import choose_replies
from solvi_cli.models.cache_files import (
    FORMAT,
    Entry,
    format_1_files,
    format_2_files,
    parse_entry,
)


def recording_lines(folder: Path) -> Iterator[bytes]:
    """The reply that `--offline` with no URL gives to each request, in the order of their keys."""
    for start in map("{:02x}".format, range(256)):  # a share at a time, to keep memory flat
        files = [*format_1_files(folder, start), *format_2_files(folder, start)]
        lines = (line for file in files for line in file.read_bytes().splitlines())
        for key, reply in sorted(choose_replies(filter(None, map(parse_entry, lines))).items()):
            yield Entry(version=FORMAT, key=key, reply=reply).line()
