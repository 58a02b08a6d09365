import os

import pytest

pytest.register_assert_rewrite("project", "browser")

from browser import chromium, visit  # noqa: E402, F401
from project import Project  # noqa: E402

# Without bytecode, each of the thousands of commands would compile the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture
def solvi(tmp_path):
    return Project(tmp_path)
