import pytest

from tests.end_to_end.company import founded
from tests.stack.instance import serving


@pytest.fixture(scope="package")
def paperclip(tmp_path_factory):
    """One `paperclip up`, for every test that leaves it running."""
    # Its commits do not wait for a disk that other tests keep busy, which would make its timers late.
    variables = {"PGOPTIONS": "-c synchronous_commit=off", "SERVER_ONLY": "not for agents"}
    with serving(tmp_path_factory.mktemp("shared"), **variables) as instance:
        yield instance


@pytest.fixture
def company(paperclip, tmp_path):
    with founded(paperclip, tmp_path) as company:
        yield company
