"""What must be true after any fault. It compares the clients' own records with the database."""

RESUME_WITHIN_SEC = 30

# Each finds the rows that break a guarantee.
BREACHES = {
    "held by two runs": """
        SELECT entity_name, run_id, previous FROM (
            SELECT *, lag(run_id) OVER (PARTITION BY entity_id ORDER BY id) AS previous
            FROM agents_activity WHERE action = 'issue.checked_out'
        ) checkout JOIN agents_run run ON run.id = previous
        WHERE previous <> run_id AND coalesce(run.finished_at, 'infinity') > checkout.created_at
    """,
    "finished twice": """
        SELECT entity_id FROM agents_activity WHERE to_status = 'done' GROUP BY entity_id HAVING count(*) > 1
    """,
    "written after its run ended": """
        SELECT entity_name, action, run_id FROM agents_activity deed JOIN agents_run run ON run.id = run_id
        WHERE deed.created_at > run.finished_at
    """,
    "created twice": "SELECT title FROM tasks_task GROUP BY title HAVING count(*) > 1",
    "unfinished": "SELECT identifier, status FROM tasks_task WHERE status <> 'done'",
    "needed a person": """
        SELECT entity_name, action, note FROM agents_activity
        WHERE action IN ('agent.stopped', 'issue.breaker_tripped') OR to_status = 'blocked'
    """,
}
STORED = """
    SELECT 'task' AS kind, id::text, '' AS run FROM tasks_task
    UNION ALL SELECT 'comment', id::text, run_id::text FROM tasks_comment
    UNION ALL SELECT 'checkout', entity_id::text, run_id::text FROM agents_activity WHERE action = 'issue.checked_out'
    UNION ALL SELECT 'done', entity_id::text, run_id::text FROM agents_activity WHERE to_status = 'done'
"""


def audit(drill):
    """The breaches, by guarantee. Empty if there are none."""
    journal = list(drill.journal())
    found = {name: drill.site.query(sql) for name, sql in BREACHES.items()} | {
        "lost writes": acknowledged(drill, journal) - set(map(tuple, drill.site.query(STORED))),
        "two processes of one agent": [entry["run"] for entry in journal if entry["kind"] == "overlap"],
        "server errors": [entry for entry in journal if entry.get("status") == 500],
        "orphans": drill.agent_processes(),
        "slow to resume": [
            row for row in drill.recoveries if max(row.new_work, row.held_work or 0) > RESUME_WITHIN_SEC
        ],
    }
    return {name: rows for name, rows in found.items() if rows}


def acknowledged(drill, journal):
    writes = [entry for entry in journal if entry["kind"] in ("checkout", "comment", "done")]
    assert len(writes) >= 2 * len(drill.created), "Each task takes a checkout and a comment at least."
    by_agents = {(entry["kind"], entry.get("task") or entry["id"], entry["run"]) for entry in writes}
    return by_agents | {("task", task_id, "") for task_id in drill.created}
