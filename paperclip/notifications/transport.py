"""Sending through Apprise, in a process that lasts for one call.

Apprise takes 36 MB, cannot stop an endpoint that answers a byte at a time, and logs parts of its URLs.
In a process of its own it holds no memory between messages, can be killed, and never reaches our log.
"""

import json
import subprocess
import sys

from django.conf import settings

from paperclip.lib.errors import Invalid
from paperclip.notifications.models import Delivery
from paperclip.notifications.outbox import Undelivered
from paperclip.notifications.webhooks.transport import post_event
from paperclip.secrets.encryption import Unreadable

TIMEOUT_SEC = 15


def call_apprise(**request: str) -> str:
    """Run Apprise, and return the service's name.

    The URL goes on standard input, since anyone can read a command line.
    """
    command = [sys.executable, "-P", "-m", "paperclip.notifications.apprise_process", str(TIMEOUT_SEC)]
    try:
        ended = subprocess.run(command, input=json.dumps(request).encode(), capture_output=True, timeout=TIMEOUT_SEC)
    except subprocess.TimeoutExpired:
        raise Undelivered(f"The service did not finish answering within {TIMEOUT_SEC} seconds.") from None
    except OSError as error:
        raise Undelivered(f"The sender could not start: {error}.") from None
    if ended.returncode:
        raise Undelivered(f"The sender stopped with status {ended.returncode}.")
    reply: dict[str, str] = json.loads(ended.stdout)
    if "error" in reply:
        raise Undelivered(reply["error"])
    return reply["service"]


def service_of(url: str) -> str:
    """Check the URL and return the name of its service. Nothing is sent."""
    if "://" not in url or len(url.split()) != 1:
        raise Invalid("invalid_url", "Give one Apprise URL with no spaces, such as slack://TokenA/TokenB/TokenC.")
    try:
        return call_apprise(url=url)
    except Undelivered as failure:
        raise Invalid("invalid_url", f"Apprise cannot use this URL. {failure}") from None


def send(delivery: Delivery) -> None:
    if isinstance(delivery.channel.url, Unreadable):
        raise Undelivered("Its URL was encrypted with another key. Restore that key, or enter the URL again.")
    channel, notice = delivery.channel, delivery.notice
    if channel.is_webhook:
        post_event(delivery)
    else:
        call_apprise(url=channel.url, title=notice.title, body=notice.body, link=settings.PUBLIC_URL + notice.path)
