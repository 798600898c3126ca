"""PostgreSQL holds these rules itself, whatever code talks to it."""

import pytest
from django.db import DatabaseError, connection, transaction

from tests.world import ok


@pytest.mark.parametrize(
    ("sql", "refusal"),
    [
        ("DELETE FROM tasks_task", "Cannot delete"),
        ("DELETE FROM tasks_comment", "Cannot update or delete"),
        ("UPDATE tasks_comment SET body = 'Rewritten'", "Cannot update or delete"),
        ("DELETE FROM agents_activity", "Cannot update or delete"),
        ("UPDATE agents_activity SET note = 'Rewritten'", "Cannot update or delete"),
        ("DELETE FROM agents_run", "Cannot delete"),
        (
            "UPDATE agents_run SET status = 'running', finished_at = NULL, lease_expires_at = now()",
            "run_one_live_per_agent",
        ),
        (
            "UPDATE agents_run SET status = 'running', finished_at = NULL, lease_expires_at = NULL",
            "run_live_or_finished",
        ),
        ("UPDATE tasks_task SET status = 'todo'", "task_held_is_in_progress"),
        ("UPDATE tasks_task SET assignee_agent_id = NULL", "task_active_is_somebodys"),
        ("UPDATE tasks_task SET waiting_on = ''", "task_open_waits_on_someone"),
        ("UPDATE tasks_task SET checkout_run_id = NULL", "task_agent_has_deadline"),
        ("UPDATE tasks_task SET priority = 'urgent'", "task_priority_known"),
    ],
)
def test_raw_sql_is_refused(world, sql, refusal):
    task = world.task(world.backend)
    world.run(world.backend).end()
    run = world.run(world.backend)
    ok(run.checkout(task))
    ok(run.say(task, "Working."))
    with pytest.raises(DatabaseError, match=refusal), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(sql)
