"""Putting attached images into a page's blocks, which so far only name them."""

from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress

from solvi_cli.errors import SolviError
from solvi_cli.features.blocks import Block, Picture, Section
from solvi_cli.trace.attachments import Attachments
from solvi_cli.trace.records import Header


def load_pictures(blocks: Iterable[Block], header: Header, room: int) -> int:
    """As many as fit into `room` bytes. Gives the room that is left."""
    for block in blocks:
        if isinstance(block, Section):
            room = load_pictures(block.blocks, header, room)
        elif isinstance(block, Picture) and room > 0:
            with suppress(SolviError):  # `verify` reports one that is missing
                data = b64encode(Attachments.of_run(header).get(block.digest)).decode()
                if (room := room - len(data)) >= 0:
                    block.url = f"data:{block.media_type};base64,{data}"
    return room
