"""A project's workspace settings in exports and imports."""

import io
import zipfile

from paperclip.secrets.keyring import Keyring
from paperclip.transfer.exporting.company import export_company
from tests.transfer.support import bring_in, package, page, said
from tests.world import ok

URL, TOKEN = "https://git.example/site.git", "token-0123456789"


def test_settings_travel_and_private_values_do_not(world):
    remote = {"repoUrl": URL, "repoRef": "next", "repoToken": TOKEN, "setupCommand": "npm ci", "env": {"DB": "x" * 20}}
    ok(world.board.post("{C}/projects", name="Site", description=f"Pasted: {TOKEN}", workspace=remote))
    ok(world.board.post("{C}/projects", name="Tools", workspace={"cwd": "/srv/tools", "copyFiles": [".env"]}))
    export_company(actor=world.actor, company_id=world.company.id).write_zip(file := io.BytesIO())
    files = {name: zipfile.ZipFile(file).read(name).decode() for name in zipfile.ZipFile(file).namelist()}
    assert not [word for word in (TOKEN, "x" * 20, "sealed:") if word in str(files)]

    report = bring_in(world, files, secret_values={"project:site:repoToken": "another-token"})

    site, tools = report.company.projects.order_by("name")
    assert (site.repo_url, site.workspace_ref, site.setup_command) == (URL, "next", "npm ci")
    assert (tools.workspace_path, tools.copy_files) == ("/srv/tools", [".env"])
    assert Keyring(site).values("repository") == {"token": "another-token"}
    assert "setupCommand npm ci" in said(report, "project site")
    assert "no value for DB. Set it on the project" in said(report, "project site")


def test_the_node_products_primary_workspace_is_taken_without_its_bad_values(world):
    workspaces = {
        "docs": {"repoUrl": "https://git.example/docs.git"},
        "site": {"repoUrl": URL, "defaultRef": "--x", "setupCommand": "make", "isPrimary": True},
    }
    files = package({"projects/site/PROJECT.md": page(name="Site")}, projects={"site": {"workspaces": workspaces}})

    report = bring_in(world, files)

    site = report.company.projects.get()
    assert (site.repo_url, site.workspace_ref, site.setup_command) == (URL, "", "make")
    assert "“docs” was left out" in said(report, "project site")
    assert "“workspace.repoRef” was left out" in said(report, "project site")
