import random
from functools import partial

import pytest

from tasks.models import Dependency, Task
from tests.properties.invariants import check_invariants
from tests.races.racing import statuses, twin
from tests.world import ok, refused

ROUNDS = 10


def test_fifty_checkouts_of_one_offer_have_one_winner(world, race, settings):
    settings.MAX_LIVE_RUNS = 50
    agents = [world.hire(f"Engineer {number}", world.cto) for number in range(50)]
    runs = [world.run(agent) for agent in agents]
    for _ in range(5):
        task = world.task(offeredToAgentIds=[str(agent.id) for agent in agents])
        replies = race(*[partial(run.checkout, task) for run in runs])
        assert statuses(replies) == [200] + [409] * 49
        [winner] = [run.run for run, reply in zip(runs, replies, strict=True) if reply.status_code == 200]
        assert world.fresh(winner).may_write
        told = {
            (body["code"], body["retry"], body["details"]["checkoutRunId"], body["details"]["assigneeAgentId"])
            for body in (reply.json() for reply in replies if reply.status_code == 409)
        }
        assert told == {("already_taken", False, str(winner.id), str(winner.agent_id))}
        assert [move["runId"] for move in world.moves(task)] == [str(winner.id)]


@pytest.mark.parametrize("parents_run", ["has ended", "ends too"])
def test_the_two_last_subtasks_resume_their_parent_once(world, race, parents_run):
    workers = [world.run(world.backend), world.run(world.frontend)]
    for _ in range(ROUNDS):
        parent, lead = world.task(world.cto), world.run(world.cto)
        ok(lead.checkout(parent))
        subtasks = [ok(lead.delegate(parent, run.run.agent)) for run in workers]
        ok(lead.say(parent, "Delegated."))
        calls = [partial(run.move, ok(run.checkout(task)), "done") for run, task in zip(workers, subtasks, strict=True)]
        if parents_run == "has ended":
            lead.end()
        assert statuses(race(*calls, lead.end)[:2]) == [200, 200]
        path = [move["toStatus"] for move in world.moves(parent)]
        wakes = world.wakes(world.cto)
        if parents_run == "ends too" and path == ["in_progress"]:  # both were done before the run ended
            assert wakes == ["work_remaining"]
        else:
            assert (path, wakes) == (["in_progress", "blocked", "todo"], ["issue_children_completed"])
        world.finish(world.cto, parent)


def opposite_edits(world, race, make, edit):
    boards = twin(world.board), twin(world.board)
    for _ in range(ROUNDS):
        one, other = make(), make()
        replies = race(partial(edit, boards[0], one, other), partial(edit, boards[1], other, one))
        assert sorted(map(refused, replies)) == [(200, None), (422, "cycle")]


def test_opposite_reporting_lines_store_no_cycle(world, race):
    def report_to(board, agent, manager):
        return board.patch(f"/agents/{agent.id}", reportsTo=str(manager.id))

    opposite_edits(world, race, lambda: world.hire("Engineer", world.cto), report_to)


def test_opposite_goal_parents_store_no_cycle(world, race):
    opposite_edits(world, race, world.goal, lambda board, a, b: board.patch(f"/goals/{a['id']}", parentId=b["id"]))


def test_opposite_task_parents_store_no_cycle(world, race):
    opposite_edits(world, race, world.task, lambda board, a, b: board.edit(a, parentId=b["id"]))


def test_opposite_blockers_store_no_cycle(world, race):
    opposite_edits(world, race, world.task, lambda board, a, b: board.edit(a, blockedByIssueIds=[b["id"]]))
    assert Dependency.objects.count() == ROUNDS


def test_a_parent_and_a_blocker_store_no_cycle_between_them(world, race):
    for _ in range(ROUNDS):
        task, other = world.task(), world.task()
        replies = race(
            partial(world.board.edit, task, parentId=other["id"]),
            partial(twin(world.board).edit, task, blockedByIssueIds=[other["id"]]),
        )
        assert sorted(map(refused, replies)) == [(200, None), (422, "cycle")]


@pytest.mark.parametrize("status", ["done", "cancelled"])
def test_a_closing_parent_gains_no_open_subtask(world, race, status):
    run = world.run(world.cto)
    for _ in range(ROUNDS):
        parent = ok(run.checkout(world.task(world.cto)))
        closed, added = race(partial(run.move, parent, status), partial(world.board.delegate, parent, world.backend))
        if added.status_code != 201:
            assert (closed.status_code, refused(added)) == (200, (422, "parent_closed"))
        elif status == "done":
            assert refused(closed) == (422, "open_subtasks")
        else:
            assert world.status(added.json()) == "cancelled"


def test_creates_with_one_idempotency_key_make_one_task(world, race):
    for number in range(ROUNDS):
        key = {"Idempotency-Key": f"key-{number}"}
        body = {"title": "Once", "parentId": world.task()["id"], "assigneeAgentId": "backend"}
        replies = race(*[partial(twin(world.board).call, "post", "{C}/issues", body, **key) for _ in range(8)])
        assert statuses(replies) == [200] * 7 + [201]
        assert len({reply.json()["id"] for reply in replies}) == 1
    assert Task.objects.filter(title="Once").count() == len(world.wakes(world.backend)) == ROUNDS


def test_a_terminated_agent_is_left_with_no_task(world, race):
    for _ in range(ROUNDS):
        leaver = world.hire("Leaver", world.cto)
        report = world.run(world.hire("Report", leaver))
        waiting, given_up = world.task(), world.task(report.run.agent)
        replies = race(
            partial(world.board.post, f"/agents/{leaver.id}/terminate"),
            partial(twin(world.board).assign, waiting, leaver),
            partial(twin(world.board).create, leaver),
            partial(twin(world.board).create, offeredToAgentIds=[str(leaver.id)]),
            partial(report.release, given_up),
        )
        assert {refused(reply) for reply in replies} <= {(200, None), (201, None), (409, "agent_inactive")}
        assert world.inbox(leaver) == []


def test_a_random_mix_of_operations_on_linked_tasks(world, race):
    dice = random.Random(7)
    agents = [world.ceo, world.cto, world.cmo, world.backend, world.frontend, world.designer]
    goals = [world.goal() for _ in range(3)]

    def act(agent, seed, tasks):
        dice, board = random.Random(seed), twin(world.board)
        with world.run(agent) as run:
            for _ in range(8):
                task, other = dice.sample(tasks, 2)
                mine = dice.choice([task_id for task_id, _ in run.inbox()] or [task["id"]])
                for call in dice.choice(
                    operations(run, board, mine, task, other, dice.choice(agents), dice.sample(goals, 2))
                ):
                    reply = call()
                    assert reply.status_code < 500, reply.content
                    outcomes.append(reply.status_code < 300)

    outcomes = []
    for _ in range(5):
        tasks = [world.task(agent) for agent in agents]
        tasks += [ok(world.board.delegate(task, dice.choice(agents))) for task in tasks]
        race(*[partial(act, agent, dice.random(), tasks) for agent in agents])
        check_invariants(world.company)
        for agent in agents:
            ok(world.board.post(f"/agents/{agent.id}/resume"))
    assert sum(outcomes) > len(outcomes) / 2


def operations(run, board, mine, task, other, agent, goals):
    take = partial(run.checkout, mine)
    return [
        [take, partial(run.move, mine, "done")],
        [take, partial(run.delegate, mine, agent), partial(run.say, mine, "Delegated.")],
        [take, partial(run.move, mine, "blocked", f"@{agent.url_key} help")],
        [partial(run.release, mine)],
        [partial(board.move, task, "cancelled"), partial(board.move, task, "todo")],
        [partial(board.edit, task, parentId=other["id"])],
        [partial(board.edit, task, blockedByIssueIds=[other["id"]])],
        [partial(board.assign, task, agent)],
        [partial(board.edit, task, goalId=goals[0]["id"])],
        [partial(board.patch, f"/goals/{goals[0]['id']}", parentId=goals[1]["id"])],
    ]
