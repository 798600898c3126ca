import tarfile
import zipfile

import pytest

pytestmark = pytest.mark.install

PACKAGES = ("paperclip/", "tasks/", "agents/", "goals/")
ASSETS = ("templates/", "static/")
BESIDE_THEM = ("docs/", "tests/", "manage.py", "pyproject.toml", "requirements.txt", "Makefile", "README.md")


def test_the_wheel_holds_four_packages_with_the_assets_inside_ours(wheel, committed):
    with zipfile.ZipFile(wheel) as archive:
        files = {name for name in archive.namelist() if not name.startswith("paperclip_control_plane-")}

    code = {name for name in committed if name.startswith(PACKAGES)}
    assert files == code | {f"paperclip/{name}" for name in committed if name.startswith(ASSETS)}


def test_the_sdist_holds_the_project_and_no_junk(sdist, committed):
    with tarfile.open(sdist) as archive:
        files = {name.partition("/")[2] for name in archive.getnames()}

    project = {name for name in committed if name.startswith(PACKAGES + ASSETS + BESIDE_THEM)}
    assert files == project | {"CHANGELOG.md", "PKG-INFO", ".gitignore"}
