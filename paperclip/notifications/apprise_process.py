"""The only code that imports Apprise: one JSON request in, one reply out. See `transport`."""

import contextlib
import json
import logging
import re
import signal
import sys
from logging.handlers import BufferingHandler
from urllib.parse import quote, unquote

import apprise

# Chat services act on these even in plain text: @channel, <!here>, <@id>, <url|label> and [label](url).
LIVE_MARKUP = re.compile(r"(?<![A-Za-z0-9])@(?=\S)|@(?=everyone|here|channel|all|room)|<(?=\S)|\](?=[(:\[])", re.I)
# Apprise escapes text for services that declare HTML or Markdown. These render Markdown without saying so.
RENDER_MARKDOWN = {"Discord", "Guilded", "Mattermost", "Zulip"}
MARKDOWN = re.compile(r"[\\`*_~|#>\[]")


def escape_markup(text: str, *, markdown: bool) -> str:
    """Return text that looks the same, but cannot mention anyone or hide a link behind a label."""
    text = LIVE_MARKUP.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)
    return MARKDOWN.sub(r"\\\g<0>", text) if markdown else text


def shortened(text: str, room: int) -> str:
    return text if len(text) <= room else text[: room - 1] + "…" if room > 0 else ""


def send(service: apprise.NotifyBase, title: str, body: str, link: str) -> bool:
    """Send a message. The title and body are shortened to the service's limit, so that the link is never cut."""
    markdown = service.service_name in RENDER_MARKDOWN
    room = service.body_maxlen - len(link) - 8
    title = shortened(escape_markup(" ".join(title.split()), markdown=markdown), min(service.title_maxlen or 250, room))
    body = shortened(escape_markup(body, markdown=markdown), room - len(title))
    sender = apprise.Apprise(service, asset=service.asset)
    return bool(sender.notify(f"{body}\n\n{link}".strip(), title, body_format=apprise.NotifyFormat.TEXT))


def causes(records: list[logging.LogRecord]) -> list[str]:
    """Collect the reasons for a failure. Apprise warns that a call failed, but says why only in its debug log."""
    found = []
    for record in records:
        label, _, detail = (message := record.getMessage()).partition(":")
        if record.levelno >= logging.WARNING:
            found.append(message)
        elif label.endswith("Exception"):
            found.append(re.sub(r"""['"]\)+$""", "", detail.rpartition(": ")[2]))
        elif label == "Response Details" and (answer := detail.strip().removeprefix("b")) != "''":
            found.append(f"It answered {answer}")
    return list(dict.fromkeys(found))


def without_url(text: str, url: str) -> str:
    """Hide the URL's parts in the text. Any part after the scheme may be a credential, except the names of options."""
    values = re.sub(r"[?&][^=&]*=", "/", url.partition("://")[2])
    parts = {part for spelling in (values, unquote(values)) for part in re.split(r"[/:@,#&]", spelling) if part}
    spellings = {spelling for part in parts for spelling in (part, unquote(part), quote(part, safe=""))}
    for part in sorted(spellings, key=len, reverse=True):
        pattern = re.escape(part) if len(part) > 5 else rf"(?<!\w){re.escape(part)}(?!\w)"
        text = re.sub(pattern, "…", text, flags=re.I)
    return text


def answer(url: str, **message: str) -> dict[str, str]:
    log = BufferingHandler(capacity=100_000)
    logging.getLogger("apprise").addHandler(log)
    logging.getLogger("apprise").setLevel(logging.DEBUG)
    asset = apprise.AppriseAsset(app_id="Paperclip", app_desc="Paperclip", image_url_mask="", async_mode=False)
    try:
        service = apprise.Apprise.instantiate(url, asset=asset, suppress_exceptions=False)
        if service is not None and (not message or send(service, **message)):
            return {"service": str(service.service_name)}
        found = causes(log.buffer) or ["Apprise gave no reason."]
    except Exception as error:  # each service raises its own exception types
        found = [str(error) or type(error).__name__]
    return {"error": shortened(" ".join(without_url(" ".join(found), url).replace("\0", "").split()), 500)}


if __name__ == "__main__":
    signal.alarm(int(sys.argv[1]) + 1)  # ends this process if the caller has died and cannot kill it
    with contextlib.redirect_stdout(sys.stderr):
        reply = answer(**json.load(sys.stdin))
    json.dump(reply, sys.stdout)
