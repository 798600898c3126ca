import io

import pytest
from playwright.sync_api import expect

from agents.models import Company
from paperclip.transfer.progress import publisher
from tests.browser import axe_violations, open_page, page  # noqa: F401
from tests.pages.support import Member
from tests.stack.instance import PAPERCLIP, Instance
from tests.transfer import support


def choose(tab, name, content):
    tab.set_input_files("[name=file]", {"name": name, "mimeType": "application/octet-stream", "buffer": content})


def test_tasks_are_corrected_previewed_and_imported(page, live_world):  # noqa: F811
    page.goto("/ACME/issues")
    page.get_by_role("link", name="Import", exact=True).click()
    choose(page, "tasks.csv", b"Title;Agent\nKnead;Bakend")
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#outcome")).to_contain_text("Row 2 There is no agent or Board member “Bakend”")
    choose(page, "tasks.csv", b"Title;Agent\n<b>Knead</b>;Backend")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("cell", name="<b>Knead</b>")).to_be_visible()
    assert (axe_violations(page), live_world.company.tasks.count()) == ([], 0)
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("link", name="ACME-1")).to_be_visible()
    expect(page.locator("[name=file]")).to_have_value("")


def test_a_download_is_previewed_and_imported(page, live_world):  # noqa: F811
    page.goto("/ACME/settings/transfer")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the package").click()
    page.get_by_role("link", name="Import a company").click()
    choose(page, "acme.zip", download.value.path().read_bytes())
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#outcome")).to_contain_text("6 agents. Nothing has changed yet.")
    assert (axe_violations(page), Company.objects.count()) == ([], 1)
    page.get_by_role("button", name="Import").click()
    page.get_by_role("link", name="Check and resume its agents").click()
    page.wait_for_url("**/ACM/agents")


def test_the_page_works_without_scripts_and_shows_a_refusal(world):
    board = Member(world.user)
    refusal = board.post("/import", {"file": support.zipped({"../COMPANY.md": ""}), "import": "1"})
    assert (refusal.status_code, "leads out of the package" in refusal.text) == (422, True)
    (sheet := io.BytesIO(b"Title\nKnead")).name = "tasks.csv"
    assert "Added 1 task" in board.post("/ACME/issues/import", {"file": sheet, "import": "1"}).text


def test_progress_is_shown_only_to_whoever_imports(world, other_world):
    publisher(f"{world.user.id}:abc")("Adding tasks", 3, 9)
    assert Member(world.user).get("/import/abc").json() == {"stage": "Adding tasks", "done": 3, "total": 9}
    assert Member(other_world.user).get("/import/abc").json() == {}


@pytest.mark.slow
def test_the_commands(tmp_path):
    paperclip = Instance(tmp_path)
    (tmp_path / "bakery/agents/baker").mkdir(parents=True)
    (tmp_path / "bakery/COMPANY.md").write_text(support.page(name="Bakery"))
    (tmp_path / "bakery/agents/baker/AGENTS.md").write_text("Bake.")
    (tmp_path / "good.csv").write_text("Title,Agent\nKnead,Baker\n")
    (tmp_path / "bad.csv").write_text("Title,Agent\nKnead,Cook\n")
    assert "Imported Bakery (BAK): 1 agent." in paperclip.run("import", "bakery").stdout
    bad = paperclip.run("import", "bad.csv")
    assert (bad.returncode, "row 2: There is no agent" in bad.stderr) == (1, True)
    assert "Added 1 task" in paperclip.run("import", "good.csv", "--company", "bak").stdout
    piped = paperclip.run("-c", f"'{PAPERCLIP}' import good.csv --dry-run | true", program=("sh",))
    assert "Broken pipe" not in piped.stderr
    assert "Wrote bakery.zip" in paperclip.run("export").stdout
    assert "Would import Bakery (BAKA): 1 agent, 1 task." in paperclip.run("import", "bakery.zip", "--dry-run").stdout
