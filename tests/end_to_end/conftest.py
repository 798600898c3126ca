import pytest

from tests.end_to_end.company import founded
from tests.stack.instance import serving


@pytest.fixture(scope="package")
def paperclip(tmp_path_factory):
    """One `paperclip up`, for every test that leaves it running."""
    with serving(tmp_path_factory.mktemp("shared"), SERVER_ONLY="not for agents") as instance:
        yield instance


@pytest.fixture
def company(paperclip, tmp_path):
    with founded(paperclip, tmp_path) as company:
        yield company
