"""How lines are linked: the fixed start of a line, its hash, and the head file.

    {"hash":"<64 hex digits>","run":"<10 hex digits>",<the record's keys>}

The hash is SHA-256 over the previous line's hash, then every byte from `"run"` to the line's end.
"""

import re
from binascii import hexlify
from hashlib import sha256
from pathlib import Path

OPENING = b'{"hash":"'
HASH = slice(9, 73)
SIGNED = slice(75, None)
RUN = slice(82, 92)
KEYS_START = 94
LINE_START = re.compile(rb'\{"hash":"[0-9a-f]{64}","run":"[0-9a-f]{10}",')

# What the head file holds before the trace has a line.
NOTHING_YET = b"0" * 64


def link(previous: bytes, signed: bytes | memoryview) -> bytes:
    hashed = sha256(previous)
    hashed.update(signed)  # not joined first, as a line can be megabytes long
    return hexlify(hashed.digest())


def is_kind(line: bytes, kind: bytes) -> bool:
    return line.startswith(b'"kind":"%b"' % kind, KEYS_START)


def head_path(trace: Path) -> Path:
    return Path(f"{trace.resolve()}.head")
