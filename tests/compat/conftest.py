import json

import pytest

from tests.compat import install
from tests.compat.office import Office
from tests.end_to_end.company import founded
from tests.stack.instance import serving


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    assert install.is_installed(), "The Node Paperclip is not installed: use `make test-compat`."
    for name, version in install.PACKAGES.items():
        manifest = install.reference_dir() / "node_modules" / name / "package.json"
        assert json.loads(manifest.read_bytes())["version"] == version
    with serving(tmp_path_factory.mktemp("compat")) as instance:
        yield instance


@pytest.fixture
def office(server, tmp_path):
    with founded(server, tmp_path) as company:
        yield Office(server, company, tmp_path)
