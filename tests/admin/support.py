"""Fills in and submits the admin's forms as a browser would, from the HTML that it was sent."""

import html
import re
from html.parser import HTMLParser

from django.test import Client

from tests.world import id_of

TASKS, AGENTS = "/admin/tasks/task/", "/admin/agents/agent/"


def page_of(listing, row):
    return f"{listing}{id_of(row)}/change/"


class Page(HTMLParser):
    def __init__(self, client, reply):
        super().__init__()
        assert reply.status_code in (200, 422), reply
        self.client, self.html, self.forms, self.open = client, reply.text, [], None
        query = reply.request.get("QUERY_STRING")
        self.address = reply.request["PATH_INFO"] + (f"?{query}" if query else "")
        self.text, self.status = "", reply.status_code
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        has = dict(attributes)
        if tag == "form":
            self.forms.append({"action": has.get("action"), "values": {}, "buttons": {}})
        elif tag in ("input", "button", "textarea", "select", "option") and self.forms:
            self.read_control(self.forms[-1], tag, has)

    def read_control(self, form, tag, has):
        name, values = has.get("name"), form["values"]
        if has.get("type") == "submit" and tag == "input":
            form["buttons"][has.get("value")] = has
        elif tag == "input" and has.get("type") == "checkbox":
            if "checked" in has:
                values.setdefault(name, []).append(has.get("value", "on"))
        elif tag == "input":
            values[name] = re.sub("[\r\n]", "", has.get("value") or "")
        elif tag == "option":
            if "selected" in has or self.open[1]["name"] not in values:
                values[self.open[1]["name"]] = has["value"]
        else:
            self.open, self.inner = (tag, has), ""

    def handle_data(self, data):
        self.text += data
        if self.open:
            self.inner += data

    def handle_endtag(self, tag):
        if self.open and tag == self.open[0]:
            form, has, self.open = self.forms[-1], self.open[1], None
            if tag == "textarea":
                form["values"][has["name"]] = self.inner.removeprefix("\n").replace("\n", "\r\n")
            elif tag == "button":
                form["buttons"][self.inner.strip()] = has

    def press(self, label, values=None, /, **more):
        form = next(form for form in self.forms if label in form["buttons"])
        button = form["buttons"][label]
        pressed = {button["name"]: button.get("value", "")} if "name" in button else {}
        data = form["values"] | (values or {}) | more | pressed
        address = button.get("formaction") or form["action"] or self.address
        return Page(self.client, self.client.post(address, data, follow=True))

    def follow(self, label):
        address = re.search(rf'<a href="([^"]*)">{label}</a>', self.html)[1]
        return Page(self.client, self.client.get(html.unescape(address), follow=True))

    def save(self, **values):
        return self.press("Save", values)

    def act(self, label, *rows, **values):
        return self.press(label, _selected_action=[id_of(row) for row in rows], **values)

    def value(self, name):
        return next(form["values"][name] for form in self.forms if name in form["values"])

    def __contains__(self, words):
        return words in " ".join(self.text.split())


class Admin:
    def __init__(self, user):
        self.client = Client()
        self.client.force_login(user)

    def open(self, address, row=None):
        return Page(self.client, self.client.get(page_of(address, row) if row else address, follow=True))
