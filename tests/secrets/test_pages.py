"""The dashboard's and the admin's pages for secrets, in a real browser."""

from playwright.sync_api import expect

from agents.models import Agent
from paperclip.secrets.keyring import Keyring, generated_signing_secret
from paperclip.secrets.models import SecretVersion
from tests.browser import PHONE, axe_violations, open_page, page, scrolls_sideways  # noqa: F401
from tests.secrets.support import PLANTED, configure, plant
from tests.world import ok

PEM = f"{PLANTED}\nsecond-line-of-it"


def values():
    return list(SecretVersion.objects.order_by("number").values_list("value", flat=True))


def save(tab, **fields):
    for name, text in fields.items():
        tab.locator(f'[name="{name}"]').fill(text)
    with tab.expect_navigation():
        tab.get_by_role("button", name="Save", exact=True).click()
    assert PLANTED not in tab.content()


def test_a_secret_is_added_given_to_an_agent_and_rotated_in_the_dashboard(page, live_world):  # noqa: F811
    hook = live_world.hire("Hook", adapter_type="http")
    plant(live_world, "Unused")
    page.goto("/ACME/settings/secrets")
    page.get_by_role("link", name="New secret").click()
    save(page, name="unused", value=PEM)
    expect(page.get_by_text("There is already a secret")).to_be_visible()
    assert axe_violations(page) == []
    save(page, name="Deploy key", value=PEM)

    for environment in ("KEY=${secret:deploy-key}", "KEY=${secret:deploy-key}\nMORE=1"):
        page.goto("/ACME/agents/backend/edit")
        assert page.locator('[name="process.env"]').input_value() in environment
        save(page, **{"process.env": environment})
    assert Keyring(Agent.objects.get(name="Backend")).values("env") == {"KEY": PEM, "MORE": "1"}

    page.goto("/ACME/settings/secrets")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_label("The signing secret")).to_have_value(generated_signing_secret(hook))
    expect(page.get_by_text("Given to Backend")).to_be_visible()
    assert axe_violations(page) == []
    page.locator("#secret-rows summary").click()
    page.locator("#secret-rows").get_by_role("button", name="Delete").last.click()
    expect(page.get_by_role("link", name="Unused")).to_have_count(0)
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page)

    for change in ({"description": "For releases."}, {"value": "the-second-value"}):
        page.get_by_role("link", name="Deploy key").click()
        save(page, **change)
    assert values() == [PEM, "the-second-value"]


def test_a_secret_is_added_rotated_and_deleted_in_the_admin(page, live_world):  # noqa: F811
    page.goto("/admin/secrets/secret/add/")
    save(page, name="Deploy key", value=PEM)
    for change in ({"description": "For releases."}, {"value": "the-second-value"}):
        page.goto("/admin/secrets/secret/")
        page.get_by_role("link", name="Deploy key").last.click()
        page.get_by_role("link", name="Edit").click()
        save(page, **change)
    assert values() == [PEM, "the-second-value"]
    page.goto("/admin/secrets/secret/")
    page.locator("[name=_selected_action]").check()
    for _ in ("choose", "confirm"):
        with page.expect_navigation():
            page.get_by_role("button", name="Delete").click()
    assert values() == []


def test_an_http_agents_form_keeps_what_it_hides(page, live_world):  # noqa: F811
    hook = live_world.hire("Hook", adapter_type="http")
    ok(configure(live_world, hook, headers={"X-Key": PLANTED}, signingSecret=f"{PLANTED}-signing"))
    page.goto("/ACME/agents/hook/edit")
    assert PLANTED not in page.content()
    save(page, **{"http.url": "http://127.0.0.1:1/", "http.headers": "X-Key=***REDACTED***\nX-More=1"})
    keyring = Keyring(live_world.fresh(hook))
    assert keyring.values("headers") == {"X-Key": PLANTED, "X-More": "1"}
    assert keyring.signing_secret() == f"{PLANTED}-signing"
