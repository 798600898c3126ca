"""Years of a busy company's history, written by bulk SQL. The same arguments give the same shape.

Most tasks are closed and old, a few agents and goals own most of them, and the first task has a long thread.
Three in ten are subtasks, and one in twenty had a blocker. "customers" is in every brief, and "zebra" in few.
"""

from django.db import connection

from agents.models import Activity, Run
from goals.services import create_goal
from paperclip.adapters.run_log import append_log
from paperclip.company.services.projects import create_project
from paperclip.costs.models import Cost
from tasks.models import Comment, Dependency, Label, Task
from tasks.queries.search import words_of
from tests.world import BRIEF

VERBS = ["Fix", "Ship", "Design", "Migrate", "Audit", "Document", "Speed up", "Translate", "Sửa lỗi", "Review"]
THINGS = [
    *["the sign-in page", "invoice export", "the billing webhook", "search ranking", "the onboarding emails"],
    *["the pricing table", "nightly backups", "the partner landing page", "the mobile checkout", "rate limits"],
    "đăng nhập trên điện thoại khi người dùng đổi mật khẩu và chưa xác nhận địa chỉ thư điện tử của mình",
]
REMARK = "Reproduced it on staging, changed the handler and added a test. See `handlers.py` for the **details**."

PLAN = """
CREATE TEMP TABLE plan AS
SELECT n, pg_temp.id(1, n) AS id, pg_temp.id(2, n) AS run_id, at, agent, title, words, status,
       (%(agents)s::uuid[])[agent] AS agent_id, (%(names)s::text[])[agent] AS agent_name,
       at + (now() - at) * least(0.9, 4.0 / (%(count)s - n + 1)) AS ended,
       CASE WHEN n = 1 THEN %(thread)s WHEN status IN ('backlog', 'todo') THEN 0 ELSE 1 + n %% 3 END AS comments
FROM (
    SELECT n, now() - interval '730 days' * (1 - n / (%(count)s + 1.0)) AS at,
           1 + floor(power(random(), 2.5) * cardinality(%(agents)s::uuid[]))::int AS agent,
           (%(titles)s::text[])[1 + n %% cardinality(%(titles)s::text[])] AS title,
           (%(words)s::text[])[1 + n %% cardinality(%(titles)s::text[])] AS words,
           random() / CASE WHEN n > %(count)s * 0.9 THEN 6 ELSE 1 END AS luck
    FROM generate_series(1, %(count)s::int) n
) drawn, LATERAL (
    SELECT CASE WHEN n = 1 THEN 'done' WHEN luck < 0.002 THEN 'in_progress' WHEN luck < 0.004 THEN 'in_review'
                WHEN luck < 0.010 THEN 'blocked' WHEN luck < 0.030 THEN 'todo' WHEN luck < 0.070 THEN 'backlog'
                WHEN n %% 14 = 0 THEN 'cancelled' ELSE 'done' END AS status
) chosen
"""
IS_OPEN, IS_STUCK = "status NOT IN ('done', 'cancelled')", "status IN ('blocked', 'in_review')"
WORKED = "status NOT IN ('backlog', 'todo')"
# In each ten, the second is the parent of the next three. In each twenty, the seventh blocks the eighth.
IS_SUBTASK, PARENT, HAS_BLOCKER = "n %% 10 IN (3, 4, 5)", "pg_temp.id(1, n - n %% 10 + 2)", "n %% 20 = 8"


def list_of(item, where):
    return f"CASE WHEN {where} THEN ARRAY[{item}]::uuid[] ELSE '{{}}' END"


def skewed(array):
    return f"(%({array})s::uuid[])[1 + floor(power(random(), 2) * cardinality(%({array})s::uuid[]))::int]"


TASK = {
    "id": "id",
    "number": "n",
    "identifier": "%(prefix)s || '-' || n",
    "title": "title",
    "description": "%(brief)s",
    "brief_is_vague": "n %% 25 = 0",
    "status": "status",
    "priority": "(ARRAY['medium', 'medium', 'medium', 'high', 'high', 'low', 'low', 'critical'])[1 + n %% 8]",
    "goal_id": skewed("goals"),
    "project_id": f"CASE WHEN n %% 3 = 0 THEN {skewed('projects')} END",
    "billing_code": "CASE WHEN n %% 9 = 0 THEN 'team-' || n %% 4 ELSE '' END",
    "comment_count": "comments",
    "parent_id": f"CASE WHEN {IS_SUBTASK} THEN {PARENT} END",
    "ancestor_ids": list_of(PARENT, IS_SUBTASK),
    "has_links": "n %% 10 IN (2, 3, 4, 5) OR n %% 20 IN (7, 8)",
    "created_by_agent_id": f"CASE WHEN {IS_SUBTASK} THEN {skewed('agents')} END",
    "past_assignee_ids": list_of("agent_id", "status <> 'backlog'"),
    "worker_ids": list_of("agent_id", WORKED),
    "participant_ids": list_of(skewed("agents"), "n %% 7 = 0"),
    "label_ids": list_of(skewed("labels"), "n %% 5 = 0"),
    "assignee_agent_id": "CASE WHEN status <> 'backlog' THEN agent_id END",
    "created_at": "at",
    "updated_at": "ended",
    "started_at": f"CASE WHEN {WORKED} THEN at END",
    "completed_at": "CASE WHEN status = 'done' THEN ended END",
    "cancelled_at": "CASE WHEN status = 'cancelled' THEN ended END",
    "ready": "status IN ('todo', 'in_progress')",
    "waiting_on": f"""CASE WHEN status = 'backlog' OR {IS_STUCK} AND n %% 4 = 0 THEN 'board'
                           WHEN {IS_OPEN} THEN 'agent' ELSE '' END""",
    "waiting_agent_id": f"""CASE WHEN {IS_STUCK} AND n %% 4 > 0 THEN %(ceo)s::uuid
                                 WHEN status IN ('todo', 'in_progress') THEN agent_id END""",
    "waiting_reason": f"""CASE WHEN status IN ('backlog', 'blocked') THEN status WHEN status = 'in_review' THEN 'review'
                               WHEN {IS_OPEN} THEN 'work' ELSE '' END""",
    "waiting_since": f"CASE WHEN {IS_OPEN} THEN ended END",
    "check_at": f"CASE WHEN {IS_OPEN} AND status <> 'backlog' THEN now() + interval '1 day' END",
    "blocked_at": "CASE WHEN status = 'blocked' THEN ended END",
    "blocked_reason": "CASE WHEN status = 'blocked' THEN 'I need access to the payment sandbox.' ELSE '' END",
}
RUN = {
    "id": "run_id",
    "agent_id": "agent_id",
    "status": "CASE WHEN n %% 30 = 0 THEN 'failed' ELSE 'succeeded' END",
    "source": "'assignment'",
    "context": '\'{"wakeReason": "issue_assigned"}\'',
    **dict.fromkeys(["created_at", "started_at"], "at"),
    **dict.fromkeys(["updated_at", "finished_at"], "ended"),
}
AUTHOR = {"agent_id": "agent_id", "run_id": "run_id"}
COMMENT = AUTHOR | {
    "id": "pg_temp.id(3, n * 10000::bigint + k)",
    "task_id": "id",
    "number": "k",
    "body": "%(remark)s",
    "words": "%(remark_words)s::tsvector",
    "created_at": "at + (ended - at) * k / comments",
}
# Step -1 is the creation, 0 the checkout, and each later one a comment. The last comment came with a move.
LAST = "k = comments AND status <> 'in_progress'"
ACTIVITY = {
    "agent_id": "agent_id",
    "run_id": "CASE WHEN k >= 0 THEN run_id END",
    "actor_name": "agent_name",
    "created_at": "at + (ended - at) * greatest(k, 0) / greatest(comments, 1)",
    "action": f"""CASE WHEN k < 0 THEN 'issue.created' WHEN k = 0 THEN 'issue.checked_out'
                       WHEN {LAST} THEN 'issue.updated' ELSE 'issue.comment_added' END""",
    "entity_type": "'issue'",
    "entity_id": "id",
    "entity_name": "left(%(prefix)s || '-' || n || ' ' || title, 200)",
    "from_status": f"CASE WHEN k = 0 THEN 'todo' WHEN {LAST} THEN 'in_progress' ELSE '' END",
    "to_status": f"CASE WHEN k < 0 THEN 'todo' WHEN k = 0 THEN 'in_progress' WHEN {LAST} THEN status ELSE '' END",
    "note": "CASE WHEN k < 0 THEN '' WHEN k = 0 THEN 'Checked out by ' || agent_name || '.' ELSE %(remark)s END",
    "comment_id": f"CASE WHEN k > 0 THEN {COMMENT['id']} END",
}
# One for each task that was worked on, in the run that did it.
BASIS = "CASE number %% 20 WHEN 0 THEN 'unknown' WHEN 1 THEN 'covered' WHEN 2 THEN 'estimated' ELSE 'billed' END"
COST = {
    "id": "pg_temp.id(4, number)",
    "agent_id": "assignee_agent_id",
    "run_id": "pg_temp.id(2, number)",
    "task_id": "id",
    **{column: column for column in ("goal_id", "project_id", "billing_code")},
    **dict.fromkeys(["created_at", "occurred_at"], "updated_at"),
    **dict.fromkeys(["provider", "biller"], "'acme-ai'"),
    "model": "'model-' || number %% 7",
    "input_tokens": "1000 + number %% 9000",
    "cached_input_tokens": "number %% 70000",
    "output_tokens": "200 + number %% 3000",
    "basis": BASIS,
    "micros": "CASE WHEN number %% 20 > 1 THEN floor(power(random(), 3) * 2000000) END",
}


def execute(sql, values=None):
    with connection.cursor() as cursor:
        cursor.execute(connection.ops.compose_sql(sql, values) if values else sql)


def insert(model, columns, source, values):
    """Columns that are not given take the model's defaults, so that a new field needs no change here."""
    columns, values = ({"company_id": "%(company)s"} if hasattr(model, "company") else {}) | columns, dict(values)
    for field in model._meta.concrete_fields:
        if field.column not in columns and not (field.generated or field.primary_key or field.null):
            columns[field.column] = f"%(default_{field.column})s::{field.db_type(connection)}"
            values[f"default_{field.column}"] = field.get_db_prep_save(field.get_default(), connection)
    names, expressions = ", ".join(columns), ", ".join(columns.values())
    execute(f"INSERT INTO {model._meta.db_table} ({names}) SELECT {expressions} FROM {source}", values)


def organise(world):
    """Thirty agents, sixteen goals in two levels, six projects and four labels."""
    at = {"actor": world.actor, "company_id": world.company.id}
    hired = [world.hire(f"Engineer {n}", world.cto if n % 3 else world.cmo) for n in range(1, 25)]
    agents = [world.backend, world.frontend, world.designer, *hired, world.cto, world.cmo]
    roots = [create_goal(**at, title=f"Grow market {n}", level="company", status="active") for n in range(1, 5)]
    below = [create_goal(**at, title=f"Milestone {n + 1}", parent_id=roots[n % 4].id) for n in range(12)]
    return {
        "agents": [agent.id for agent in agents],
        "names": [agent.name for agent in agents],
        "goals": [goal.id for goal in (*below, *roots)],
        "projects": [create_project(**at, name=f"Project {n}").id for n in range(1, 7)],
        "labels": [Label.objects.create(company=world.company, name=f"Label {n}").id for n in range(1, 5)],
    }


def seed(world, count=100_000, thread=300):
    """Fill a `World` that has no tasks yet. 100,000 tasks bring about 200,000 comments and 380,000 history rows."""
    company, titles = world.company, [f"{verb} {thing}" for thing in THINGS for verb in VERBS]
    values = organise(world) | {"company": company.id, "prefix": company.task_prefix, "ceo": world.ceo.id}
    values |= {"count": count, "thread": thread, "brief": BRIEF, "remark": REMARK, "remark_words": words_of(REMARK)}
    values |= {"titles": titles, "words": [words_of(f"{title} {BRIEF}") for title in titles]}
    execute(
        f"""CREATE OR REPLACE FUNCTION pg_temp.id(kind int, n bigint) RETURNS uuid IMMUTABLE LANGUAGE sql
            RETURN ('0' || kind || '{company.id.hex[-14:]}' || lpad(to_hex(n), 16, '0'))::uuid"""
    )
    execute("SELECT setseed(0.42)")
    execute(PLAN, values)
    execute("SET session_replication_role = replica")  # checking each foreign key would take most of the time
    insert(Task, TASK, "plan", values)
    insert(Dependency, {"task_id": "id", "blocker_id": "pg_temp.id(1, n - 1)"}, f"plan WHERE {HAS_BLOCKER}", values)
    insert(Run, RUN, f"plan WHERE {WORKED}", values)
    insert(Cost, COST, f"tasks_task WHERE company_id = %(company)s AND {WORKED}", values)
    insert(Comment, COMMENT, "plan, generate_series(1, comments) k", values)
    insert(Activity, ACTIVITY, f"plan, generate_series(-1, comments) k WHERE k < 0 OR {WORKED} ORDER BY n, k", values)
    words = "(lower(%(prefix)s) || ' ' || n || ' ' || words || repeat(' zebra', (n %% 997 = 0)::int))::tsvector"
    execute(f"INSERT INTO tasks_taskwords (task_id, words) SELECT id, {words} FROM plan", values)
    execute("UPDATE agents_company SET task_counter = %(count)s WHERE id = %(company)s", values)
    execute("RESET session_replication_role; DROP TABLE plan")
    append_log(company.runs.latest("created_at"), "stdout", f"{REMARK}\n" * 2000)
    # As autovacuum would have done by now. It cannot run inside a transaction.
    execute("ANALYZE" if connection.in_atomic_block else "VACUUM ANALYZE")
