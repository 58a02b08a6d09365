"""Telling the user's own Python files from Python's, from installed packages' and from ours."""

import os
from functools import lru_cache

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_INSTALLED = {"site-packages", "dist-packages"}


def is_ours(file: str) -> bool:
    return file.startswith(_OURS)


@lru_cache(maxsize=4096)
def is_library(file: str) -> bool:
    if file.startswith((_STANDARD_LIBRARY, "<frozen ")):
        return True
    return not _INSTALLED.isdisjoint(file.split(os.sep))
