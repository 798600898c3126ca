"""The main pages, as a signed-in browser asks for them."""

import httpx

from tests.upgrade.replies import addresses_of

PAGES = [
    *["", "issues", "issues/{id}", "issues/{id}/documents/{key}", "approvals", "approvals/{id}", "routines"],
    *["routines/{id}", "goals", "goals/{id}", "agents", "agents/{id}", "costs", "activity", "settings"],
    *["settings/members", "settings/secrets", "settings/webhooks", "settings/tokens"],
]


def browser(instance, cookies=None):
    return httpx.Client(base_url=instance.url, cookies=cookies, timeout=30, trust_env=False, follow_redirects=True)


def sign_in(instance):
    """Returns the cookies of the session."""
    with browser(instance) as client:
        client.get(instance.sign_in_link)
        client.post(instance.sign_in_link, data={"csrfmiddlewaretoken": client.cookies["csrftoken"]}).raise_for_status()
        return dict(client.cookies)


def broken_pages(instance, stored):
    [company] = stored.tables["agents_company"].values()
    pages = [page for route in PAGES for page in addresses_of(route, stored.tables)]
    pages += [f"runs/{run}" for run in stored.tables["agents_run"]]
    with browser(instance, stored.cookies) as client:
        replies = {page: client.get(f"/{company['task_prefix']}/{page}") for page in pages}
    return [page for page, reply in replies.items() if reply.status_code != 200 or reply.url.path == "/login"]
