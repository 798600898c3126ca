import hashlib
import io
import os
import stat
import zipfile

import pytest
from django.conf import settings

from paperclip.lib.errors import Refusal
from paperclip.transfer.packages import files
from tests.transfer.support import bring_in, package, page, row_counts, zipped

LAUGHS = "a0: &a0 [ha, ha]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
TASK = {"tasks/a/TASK.md": page(name="A")}


def entry(name, **attributes):
    info = zipfile.ZipInfo(name)
    for key, value in attributes.items():
        setattr(info, key, value)
    return info


BAD = {
    "no company": ({"agents/a/AGENTS.md": ""}, "no COMPANY.md"),
    "two companies": ({"a/COMPANY.md": "", "b/COMPANY.md": ""}, "several companies"),
    "upwards": (package({"skills/../../out.txt": ""}), "leads out"),
    "backslashes": (package({"..\\out.txt": ""}), "leads out"),
    "absolute": (package({"/out.txt": ""}), "leads out"),
    "drive": (package({"C:/out.txt": ""}), "leads out"),
    "link": (package({entry("agents/a/AGENTS.md", external_attr=stat.S_IFLNK << 16): "../../../out"}), "is a link"),
    "include": (package({"COMPANY.md": page(includes=["../other/COMPANY.md"])}), "leads out"),
    "manager": (package({"teams/a/TEAM.md": page(manager="../../../AGENTS.md")}), "leads out"),
    "document": (package(TASK, tasks={"a": {"documents": [{"key": "k", "path": "../out.md"}]}}), "leads out"),
    "lost document": (package(TASK, tasks={"a": {"documents": [{"key": "plan"}]}}), "not in the package"),
    "twice": (package({"./COMPANY.md": ""}), "twice"),
    "file as folder": (package({"skills/a/x": "", "skills/a/x/y": ""}), "both a file and a folder"),
    "bzip2": (package({entry("x", compress_type=zipfile.ZIP_BZIP2): "x"}), "unusual compression"),
    "aliases": (package({".paperclip.yaml": LAUGHS}), "aliases expand"),
    "own alias": (package({".paperclip.yaml": "a: &a [*a]"}), "contains it"),
    "nesting": (package({".paperclip.yaml": "a: " + "[" * 100_000}), "32 levels|nesting depth"),
    "tag": (package({".paperclip.yaml": "a: !!python/name:os.getcwd ''"}), "YAML tag"),
    "syntax": (
        package({"agents/a/AGENTS.md": "---\nrole: qa\nskills: a: b\n---\n"}),
        "AGENTS.md is not valid YAML at line 3",
    ),
    "unclosed": (package({"agents/a/AGENTS.md": "---\nname: A\n"}), "no closing"),
    "shape": (package(agents=["a"]), "“agents” of .paperclip.yaml"),
    "encoding": (package({"tasks/a/TASK.md": "é".encode("latin-1")}), "not UTF-8"),
    "nul": (package({".paperclip.yaml": 'a: "\\0"'}), "NUL"),
    "newer": (package(schemaVersion=99), "schemaVersion 99"),
    "cut short": (io.BytesIO(zipped(package()).read()[:-30]), "damaged or incomplete"),
    "other file": (io.BytesIO(b"hello"), "neither a zip nor"),
    "other json": (io.BytesIO(b"{}"), "not an export"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_package_is_refused_by_its_cause(world, name):
    (bad, cause), before = BAD[name], row_counts()
    with pytest.raises(Refusal, match=cause):
        bring_in(world, bad)
    assert row_counts() == before


def test_aliases_may_share_settings(world):
    shared = "agents:\n  a: &same\n    role: qa\n  b:\n    <<: *same\n"
    report = bring_in(world, package({"agents/a/AGENTS.md": "", "agents/b/AGENTS.md": "", ".paperclip.yaml": shared}))
    assert [agent.role for agent in report.company.agents.all()] == ["qa", "qa"]


def test_a_late_fault_leaves_no_rows_and_no_files(world):
    digest = hashlib.sha256(b"good").hexdigest()
    blobs = {f"blobs/{digest}": "good", f"blobs/{'0' * 64}": "altered"}
    bad = package(TASK | blobs, tasks={"a": {"attachments": [{"sha256": digest}, {"sha256": "0" * 64}]}})

    def stored():
        return {path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()}

    before = row_counts(), stored()
    with pytest.raises(Refusal, match="is damaged"):
        bring_in(world, bad)
    assert (row_counts(), stored()) == before


def test_an_archive_is_refused_by_its_stated_size_without_unpacking(monkeypatch):
    archive = zipped(package({"zeros": bytes(2 * files.MB)}))
    monkeypatch.setattr(files, "PACKAGE_LIMIT", files.MB)
    monkeypatch.setattr(zipfile.ZipFile, "open", None)
    with pytest.raises(Refusal, match="at most 1 MB once it is unpacked") as refusal:
        files.read_archive(archive)
    assert refusal.value.status == 413


def test_an_archive_that_understates_its_size_is_damaged(world):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("COMPANY.md", "x" * files.MB)
        archive.filelist[0].file_size = 10
    with pytest.raises(Refusal, match="cannot be read"):
        bring_in(world, out)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.symlink_to(path.parents[1] / "private"), "is a link"),
        (lambda path: path.symlink_to(path.parents[1]), "is a link"),
        (os.mkfifo, "is a link or a device"),
        (lambda path: (path.touch(), os.truncate(path, files.PACKAGE_LIMIT + 1)), "at most 500 MB"),
    ],
    ids=["file link", "folder link", "pipe", "too large"],
)
def test_a_bad_folder_is_refused(tmp_path, make, cause):
    (folder := tmp_path / "package").mkdir()
    (tmp_path / "private").write_text("Not part of it.")
    (folder / "COMPANY.md").write_text(page(name="A"))
    make(folder / "extra")
    with pytest.raises(Refusal, match=cause):
        files.read_folder(folder)
