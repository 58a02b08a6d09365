import gc
import os

import pytest

pytest.register_assert_rewrite("project", "browser")

from browser import chromium, visit  # noqa: E402, F401
from project import Project  # noqa: E402

# Without bytecode, each of the thousands of commands would compile the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_xdist_auto_num_workers():
    return (os.cpu_count() or 1) + 1  # many tests wait, on a server or a timeout


def pytest_collection_finish():
    gc.freeze()  # closing a spec collects garbage, which need not search the tests themselves


@pytest.fixture
def solvi(tmp_path):
    return Project(tmp_path)
