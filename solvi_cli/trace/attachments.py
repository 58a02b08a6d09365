"""Files that decisions read, such as images, kept once each beside the trace under their digest.

A decision names its own in `attachments`, a list of digests.
"""

import os
import re
import tempfile
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Self

from solvi_cli.errors import SolviError
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.sidecars import Sidecar, first_name


def digest_of(content: bytes) -> str:
    return sha256(content).hexdigest()


class Attachments:
    def __init__(self, trace: Path) -> None:
        self.folder = Sidecar.ATTACHMENTS.of(trace)

    @classmethod
    def of_run(cls, header: Header) -> Self:
        """The store that a run wrote to, also if its trace has been rotated or renamed since."""
        trace = Path(header["read_from"])
        own = cls(trace)
        return own if own.folder.is_dir() else cls(first_name(trace, header))

    def put(self, content: bytes) -> str:
        """Gives the digest. `TraceWriter.append` calls this for the attachments given to it."""
        digest = digest_of(content)
        path = self.folder / digest
        if not path.is_file() or path.stat().st_size != len(content):
            self.folder.mkdir(mode=0o700, exist_ok=True)
            descriptor, draft = tempfile.mkstemp(".tmp", dir=self.folder)
            with open(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(descriptor)  # or a power cut could keep the record and not the file
            os.replace(draft, path)
        return digest

    def get(self, digest: str) -> bytes:
        try:
            content = self._path(digest).read_bytes()
        except OSError as error:
            raise SolviError(f"attachment {self.folder / digest}: {error.strerror}") from None
        if digest_of(content) != digest:
            raise SolviError(f"attachment {self.folder / digest} is not as it was stored")
        return content

    def remove(self, digest: str) -> bool:
        """With the trace's head locked. Drafts that a crash left go too, whoever's they are."""
        for draft in self.folder.glob("*.tmp"):
            draft.unlink(missing_ok=True)
        try:
            self._path(digest).unlink()
        except FileNotFoundError:
            return False
        return True

    def _path(self, digest: str) -> Path:
        if not re.fullmatch("[0-9a-f]{64}", str(digest)):
            raise SolviError(f"{digest!r} is not the digest of an attachment")
        return self.folder / digest


class AttachmentCheck:
    """Reads each attachment once, however many decisions name it."""

    def __init__(self) -> None:
        self._seen: set[tuple[Path, str]] = set()

    def problems(self, header: Header, decision: Decision) -> Iterator[str]:
        for digest in decision.get("attachments", ()):
            store = Attachments.of_run(header)
            if (store.folder, digest) not in self._seen:
                self._seen.add((store.folder, digest))
                try:
                    store.get(digest)
                except SolviError as error:
                    yield str(error)
