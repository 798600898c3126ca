import shutil

import pytest

from tests.install.account import ROOT, account, run

# What gathers in a checkout that someone works in. Only some of it is ignored by git.
JUNK = (
    ".venv/pyvenv.cfg",
    ".env",
    "backup.tar",
    "notes.txt",
    "docs/deploy/.env",
    "paperclip/__pycache__/settings.cpython-311.pyc",
)


def listed(repository, *options):
    return run("git", "ls-files", "-z", *options, cwd=repository).split("\0")[:-1]


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """The working tree, committed to a repository of its own and then littered."""
    copy = tmp_path_factory.mktemp("source")
    for name in listed(ROOT, "--cached", "--others", "--exclude-standard"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for arguments in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "Copy the working tree"]):
        run(*git, *arguments, cwd=copy)
    for name in JUNK:
        (copy / name).parent.mkdir(exist_ok=True)
        (copy / name).write_text("junk")
    return copy


@pytest.fixture(scope="session")
def committed(source):
    return set(listed(source))


@pytest.fixture(scope="session")
def dist(source, tmp_path_factory):
    """`build` makes the sdist, and then the wheel from that sdist."""
    directory = tmp_path_factory.mktemp("dist")
    with account() as builder:
        builder.install("build==1.6.1")
        builder.run(builder.bin / "python", "-m", "build", "--outdir", directory, source)
    return directory


@pytest.fixture(scope="session")
def sdist(dist):
    [path] = dist.glob("*.tar.gz")
    return path


@pytest.fixture(scope="session")
def wheel(dist):
    [path] = dist.glob("*.whl")
    return path
