import socket
from pathlib import Path

import pytest

from tests.adapters.real.office import CLIS, hired
from tests.adapters.real.users import install_as_nvm_does
from tests.stack.instance import serving


@pytest.fixture(scope="session")
def search_path():
    if [name for _, name in socket.if_nameindex()] != ["lo"] or not Path.home().name.startswith("paperclip-home-"):
        pytest.skip("The real CLIs run only in isolation: use `make test-clis`.")
    Path.home().chmod(0o755)  # under root, PostgreSQL runs as another user
    return install_as_nvm_does(Path.home())


@pytest.fixture(scope="session")
def paperclip(search_path):
    (scratch := Path.home() / "paperclip").mkdir()
    with serving(scratch, PATH=search_path) as instance:
        yield instance


@pytest.fixture(params=CLIS)
def office(request, paperclip):
    with hired(paperclip, request.param) as office:
        yield office
