"""Live pages. Each carries a signed version of what it shows, and asks every second whether that still holds."""

import uuid
from typing import Any

from django.core import signing
from django.db import connection
from django.http import HttpRequest
from django.http.request import HttpHeaders

HEADER = "X-Page-Version"
HEADER_KEY = HttpHeaders.to_wsgi_name(HEADER)
SIGNER_SALT = "dashboard.live"

# Sums, not maxima: transactions commit out of order, and a late one must still show.
# The array and the order keep PostgreSQL on the company's own index, which a quiet company beside a busy one needs.
# Runs and costs write no history, but each start, end and booking touches its agent.
STATE = """
SELECT md5(concat_ws(' ',
    (SELECT sum(id) FROM (
        SELECT id FROM agents_activity WHERE company_id = ANY(ARRAY[%(company)s::uuid])
        ORDER BY company_id DESC, id DESC LIMIT 100
    ) latest),
    (SELECT concat(sum(extract(epoch FROM updated_at)),
                   sum(extract(epoch FROM next_timer_at)) FILTER (WHERE %(timers)s))
     FROM agents_agent WHERE company_id = %(company)s::uuid),
    (SELECT status FROM agents_run WHERE id = %(run)s::uuid),
    (SELECT reports FROM costs_meter WHERE run_id = %(run)s::uuid),
    (SELECT max("end") FROM agents_runlogchunk WHERE run_id = %(run)s::uuid)
))
"""


def state_of(watched: dict[str, Any]) -> str:
    with connection.cursor() as cursor:
        cursor.execute(STATE, watched)
        return str(cursor.fetchone()[0])


def page_version(company_id: uuid.UUID, *, timers: bool, run_id: uuid.UUID | None) -> str:
    """Take it before reading what the page shows, so that no change can fall between the two."""
    watched = {"company": company_id.hex, "timers": timers, "run": run_id.hex if run_id else None}
    return signing.Signer(salt=SIGNER_SALT).sign_object([watched, state_of(watched)])


def is_poll(request: HttpRequest) -> bool:
    return request.method == "GET" and HEADER_KEY in request.META


def is_unchanged(request: HttpRequest) -> bool:
    """The signature stands in for the session: all that it buys is the answer “nothing new”."""
    try:
        watched, state = signing.Signer(salt=SIGNER_SALT).unsign_object(request.META[HEADER_KEY])
    except signing.BadSignature:
        return False
    return bool(state == state_of(watched))
