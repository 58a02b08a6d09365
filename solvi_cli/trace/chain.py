"""The bytes of a line, and how its hash links it to the line before.

    {"hash":"<64 hex>","run":"<10 hex>",<keys>}
    {"hash":"<64 hex>","run":"<10 hex>","salt":"<32 hex>",<keys>}

The first form is hashed as it stands. The second holds users' data. It is hashed as the line that
would replace it if it were erased, which keeps only a digest of the salt and the keys.
"""

import os
import re
from binascii import hexlify
from collections.abc import Sequence
from hashlib import sha256
from itertools import chain

OPENING = b'{"hash":"'
BOM = b"\xef\xbb\xbf"
HASH = slice(9, 73)
RUN = slice(82, 92)
TIME = slice(144, 173)  # of a salted decision
LINE_START = re.compile(rb'\{"hash":"[0-9a-f]{64}","run":"[0-9a-f]{10}",')
KEYS_START = 94
# Stands for a line's hash before the trace has a line.
NOTHING_YET = b"0" * 64

_RUN_START = 75
_HASH_KEY = slice(_RUN_START)
_RUN_KEY = slice(_RUN_START, KEYS_START)
_SALT_KEY = slice(94, 100)
_SALTED_KEYS_START = 136
_TIME_KEY = slice(_SALTED_KEYS_START, _SALTED_KEYS_START + 6)
_WITH_HASH = OPENING + b'%b",'
_SALT_BYTES = 16
_WORTH_A_VIEW = 4096  # bytes; fewer are copied more quickly
_BEFORE_DIGEST = b'"kind":"erased","digest":"'
_ERASED = _BEFORE_DIGEST + b'%b"}'
_ERASED_IN_FORMAT_1 = b'"kind":"erased"}'


def is_salted(line: bytes) -> bool:
    return line[_SALT_KEY] == b'"salt"'


def kind_of(line: bytes) -> str:
    """The line's `kind`, or "decision" if it has none."""
    start = _SALTED_KEYS_START if line[_SALT_KEY] == b'"salt"' else KEYS_START
    if not line.startswith(b'"kind":"', start):
        return "decision"
    return line[start + 8 : start + 40].partition(b'"')[0].decode(errors="replace")


def is_erasable(line: bytes) -> bool:
    return is_salted(line) or kind_of(line) in ("decision", "correction", "erased")


def is_format_1(line: bytes) -> bool:
    if is_salted(line):
        return False
    marked = rb'"kind":"\w+",(?:"format":[2-9]|"digest":)'
    return not re.compile(marked).match(line, KEYS_START)


def is_erased_in_format_1(line: bytes) -> bool:
    """Such a line keeps its hash, but nothing from which that could be worked out."""
    return line[KEYS_START:] == _ERASED_IN_FORMAT_1


def hash_of(line: bytes, previous: bytes) -> bytes:
    """The hash that `line` must have, if the line before it has the hash `previous`."""
    if line[_SALT_KEY] != b'"salt"':
        return digest(previous + line[_RUN_START:])
    return _salted_hash(line, previous)


def follows(line: bytes, previous: bytes) -> bool:
    return line[_HASH_KEY] == _WITH_HASH % hash_of(line, previous)


def is_decision_after(line: bytes, previous: bytes) -> bool:
    """Whether it is a salted decision that `follows`, as nearly every line is."""
    is_salted_decision = line[_SALT_KEY] == b'"salt"' and line[_TIME_KEY] == b'"time"'
    return is_salted_decision and line[_HASH_KEY] == _WITH_HASH % _salted_hash(line, previous)


def _salted_hash(line: bytes, previous: bytes) -> bytes:
    content = hexlify(sha256(line[KEYS_START:]).digest())
    signed = b"".join((previous, line[_RUN_KEY], _BEFORE_DIGEST, content, b'"}'))
    return hexlify(sha256(signed).digest())


def digest(data: bytes) -> bytes:
    return hexlify(sha256(data).digest())


def erased(line: bytes) -> bytes:
    keys = _ERASED % digest(line[KEYS_START:]) if is_salted(line) else _ERASED_IN_FORMAT_1
    return line[:KEYS_START] + keys


def plain_line(record: bytes, run: bytes, previous: bytes) -> bytes:
    signed = b'"run":"%b",%b' % (run, record[1:])
    return b'{"hash":"%b",%b\n' % (digest(previous + signed), signed)


class SaltedLines:
    """Makes one run's lines. Every decision passes through here."""

    def __init__(self, run: bytes) -> None:
        run_key = b'"run":"%b",' % run
        self._before_digest, self._after_hash = run_key + _BEFORE_DIGEST, b'",' + run_key
        self._salts = chain.from_iterable(iter(_new_salts, None))

    def of(
        self, records: Sequence[bytes], time: bytes | None, previous: bytes
    ) -> tuple[bytes, list[bytes]]:
        """The lines of these JSON objects, and their hashes."""
        after_salt = b'","time":"%b",' % time if time else b'",'
        before_digest, after_hash, join = self._before_digest, self._after_hash, b"".join
        hashes: list[bytes] = []
        pieces: list[bytes] = []
        for record, salt in zip(records, self._salts):  # noqa: B905
            keys = record[1:] if len(record) < _WORTH_A_VIEW else memoryview(record)[1:]
            content = join((b'"salt":"', salt, after_salt, keys))
            signed = join((previous, before_digest, hexlify(sha256(content).digest()), b'"}'))
            previous = hexlify(sha256(signed).digest())
            hashes.append(previous)
            pieces += OPENING, previous, after_hash, content, b"\n"
        return join(pieces), hashes


def _new_salts() -> list[bytes]:
    return hexlify(os.urandom(_SALT_BYTES * 256), b" ", _SALT_BYTES).split()
