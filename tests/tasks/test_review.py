from tests.world import ok, refused


def policy(*reviewers):
    def participant(who):
        return {"type": "agent", "agentId": str(who.id)} if hasattr(who, "role") else {"type": "user", "userId": who.id}

    return {"stages": [{"type": "review", "participants": [participant(who)]} for who in reviewers]}


def test_the_company_setting_turns_done_into_a_review_by_the_manager(world):
    world.configure(requireReview=True)
    task = world.finish(world.backend, world.task(world.backend))
    assert (task["status"], task["assigneeAgentId"]) == ("in_review", str(world.backend.id))
    assert task["executionState"]["currentParticipant"]["agentId"] == str(world.cto.id)
    assert world.wakes(world.cto) == ["execution_review_requested"]
    approved = ok(world.heartbeat(world.cto).move(task, "done", "Good."))
    assert (approved["status"], approved["executionState"]["status"]) == ("done", "completed")


def test_with_no_manager_the_board_reviews(world):
    task = world.finish(world.ceo, world.task(world.ceo), "in_review")
    assert (world.waits_on(task), world.notices()) == ("board", ["review"])
    assert refused(world.run(world.ceo).move(task, "done")) == (403, "not_reviewer")


def test_stages_are_passed_in_order(world):
    task = world.task(world.backend, executionPolicy=policy(world.frontend, world.cmo, world.user))
    world.finish(world.backend, task)
    cmo = world.run(world.cmo)
    assert cmo.move(task, "done").status_code == 403
    state = ok(world.run(world.frontend).move(task, "done"))["executionState"]
    assert (state["status"], state["currentStageIndex"], len(state["completedStageIds"])) == ("pending", 1, 1)
    assert ok(cmo.move(task, "done"))["waitingOn"]["type"] == "board"
    assert refused(world.run(world.ceo).move(task, "done")) == (403, "not_reviewer")
    assert ok(world.board.edit(task, status="done"))["status"] == "done"


def test_changes_requested_go_back_to_the_author_and_review_starts_again(world):
    task = world.task(world.backend, executionPolicy=policy(world.frontend, world.cmo))
    world.finish(world.backend, task)
    with world.run(world.frontend) as run:
        ok(run.move(task, "done"))
    world.forget_wakes()
    returned = ok(world.run(world.cmo).move(task, "in_progress", "The copy is wrong."))
    assert (returned["status"], returned["executionState"]["changesRequestedCount"]) == ("todo", 1)
    assert world.wakes(world.backend) == ["execution_changes_requested"]
    assert world.waits_on(world.finish(world.backend, task)) == world.frontend


def test_nobody_who_ever_checked_it_out_approves(world):
    task = world.task(world.cto)
    with world.run(world.cto) as run:
        ok(run.checkout(task))
        ok(run.assign(task, world.backend))
    assert world.waits_on(world.finish(world.backend, task, "in_review")) == world.ceo
    assert refused(world.run(world.cto).move(task, "done")) == (403, "not_reviewer")


def test_an_author_cannot_name_itself_or_its_report(world):
    run = world.run(world.cto)
    assert refused(run.create(world.cto, executionPolicy=policy(world.cto))) == (422, "self_review")
    assert refused(run.create(world.cto, executionPolicy=policy(world.backend))) == (403, "reviewer_is_report")
    run.end()
    by_board = world.task(world.cto, executionPolicy=policy(world.backend))
    assert world.waits_on(world.finish(world.cto, by_board)) == world.backend


def test_a_forgotten_review_climbs_and_only_a_decision_ends_it(world, clock):
    task = world.finish(world.backend, world.task(world.backend), "in_review")
    with world.run(world.cto) as run:
        ok(run.say(task, "I will look later."))
    assert world.inbox(world.cto) == [(task["id"], "review")]
    clock.pass_deadline()
    assert world.inbox(world.ceo) == [(task["id"], "review")]
    clock.pass_deadline()
    assert (world.status(task), world.waits_on(task)) == ("in_review", "board")


def test_finishing_and_reassigning_in_one_step_is_refused(world):
    task, run = world.task(world.backend), world.run(world.backend)
    ok(run.checkout(task))
    assert refused(run.move(task, "in_review", assigneeAgentId="cto")) == (422, "stays_assigned")


def test_work_that_was_sent_back_is_reviewed_again_though_no_policy_asks(world):
    task = world.finish(world.backend, world.task(world.backend), "in_review")
    ok(world.board.move(task, "todo", "The tests fail."))
    assert world.finish(world.backend, task)["status"] == "in_review"


def test_offering_a_task_to_its_reviewer_moves_the_review_on(world):
    task = world.finish(world.backend, world.task(world.backend, executionPolicy=policy(world.cmo)))
    ok(world.board.edit(task, offeredToAgentIds=["frontend", "cmo"]))
    assert world.waits_on(task) == world.cto
