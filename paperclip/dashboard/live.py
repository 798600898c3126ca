"""Live pages. Each carries a signed version of what it shows, and asks every second whether that still holds."""

import uuid
from typing import Any

from django.core import signing
from django.db import connection
from django.http import HttpRequest
from django.http.request import HttpHeaders

HEADER = "X-Page-Version"
HEADER_KEY = HttpHeaders.to_wsgi_name(HEADER)
SIGNER_SALT = "dashboard.live.2"  # A new salt ends the versions that were signed for another query.

# This uses sums and not maxima, because transactions commit out of order and a late one must still be noticed.
# The array and the order keep PostgreSQL on the company's index. Otherwise a busy company would slow a quiet one.
# Runs and costs write no history, but each start, end and booking updates the agent's row.
# Nor do checks, or a task's moves between its gates.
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
    (SELECT max("end") FROM agents_runlogchunk WHERE run_id = %(run)s::uuid),
    (SELECT sum(hashtext(id::text)) FROM tasks_check WHERE status = 'running' AND company_id = %(company)s::uuid),
    (SELECT sum(hashtext(concat(task.id, delivery, waiting_on, head, latest_check_id, pull_request)))
     FROM tasks_task task JOIN tasks_taskbranch ON task_id = task.id
     WHERE delivery IN ('checks', 'landing') AND task.company_id = %(company)s::uuid),
    (SELECT concat(head, base, uncommitted, landed_commit, pull_request, latest_check_id,
                   (SELECT md5(output) FROM tasks_check WHERE id = latest_check_id AND status = 'running' AND %(log)s))
     FROM tasks_taskbranch WHERE task_id = %(task)s::uuid)
))
"""


def state_of(watched: dict[str, Any]) -> str:
    with connection.cursor() as cursor:
        cursor.execute(STATE, watched)
        return str(cursor.fetchone()[0])


def page_version(
    company_id: uuid.UUID,
    *,
    timers: bool = False,
    run_id: uuid.UUID | None = None,
    task_id: uuid.UUID | None = None,
    log: bool = False,
) -> str:
    """Return the signed version. With `task_id` it follows that task's branch, and with `log` its check's output.

    Call this before reading what the page shows, so that no change is missed in between.
    """
    watched = {"company": company_id.hex, "timers": timers, "run": run_id.hex if run_id else None}
    watched |= {"task": task_id.hex if task_id else None, "log": log}
    return signing.Signer(salt=SIGNER_SALT).sign_object([watched, state_of(watched)])


def is_poll(request: HttpRequest) -> bool:
    return request.method == "GET" and HEADER_KEY in request.META


def is_unchanged(request: HttpRequest) -> bool:
    """Return whether the page is current.

    The signature replaces the session, as the reply reveals only “nothing new”.
    """
    try:
        watched, state = signing.Signer(salt=SIGNER_SALT).unsign_object(request.META[HEADER_KEY])
    except signing.BadSignature:
        return False
    return bool(state == state_of(watched))
