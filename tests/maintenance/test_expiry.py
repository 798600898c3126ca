from datetime import timedelta

from django.contrib.sessions.models import Session
from django.utils import timezone

from agents.models import Activity, Notice, Run, SignInLink
from agents.services.activity import notify_board
from agents.services.credentials import create_sign_in_link
from paperclip.adapters import run_log
from paperclip.maintenance import jobs
from paperclip.notifications import outbox
from paperclip.notifications.models import Delivery
from tests.notifications.support import add_channel
from tests.world import ok

DAY = 86400


def logged_run(world, days_old):
    with world.run(world.backend) as agent:
        run_log.append_log(agent.run, "stdout", "what it printed")
    Run.objects.filter(id=agent.run.id).update(finished_at=timezone.now() - timedelta(days=days_old))
    return agent.run


def test_an_old_log_expires_and_says_so_but_history_stays(world, client):
    old, recent = logged_run(world, 31), logged_run(world, 29)
    history = Activity.objects.count()

    jobs.expire()

    expired, kept = (ok(world.board.get(f"/heartbeat-runs/{run.id}/log")) for run in (old, recent))
    assert (expired["content"], kept["expiredAt"]) == ("", None)
    assert "what it printed" in kept["content"]
    assert ok(world.board.get(f"/heartbeat-runs/{old.id}"))["logExpiredAt"] == expired["expiredAt"] is not None
    assert Activity.objects.count() == history
    client.force_login(world.user)
    assert "The log expired on" in client.get(old.get_absolute_url()).text
    assert client.get(f"/ACME/runs/{old.id}/log").status_code == 410


def test_logs_can_be_kept_for_ever(world, settings):
    settings.RUN_LOG_DAYS, run = 0, logged_run(world, 9999)

    jobs.expire()

    assert run.log_chunks.exists()


def test_old_messages_expire_unless_they_are_still_to_be_sent(world, clock):
    def announce(title, *statuses):
        notify_board(world.company, "blocked", title)
        outbox.fan_out()
        for delivery, status in zip(Delivery.objects.filter(notice__title=title), statuses, strict=False):
            Delivery.objects.filter(id=delivery.id).update(status=status, next_attempt_at=None)

    announce("For nobody")
    add_channel(world), add_channel(world)
    announce("Settled", "sent", "failed")
    announce("Half sent", "sent")
    clock.advance(2 * DAY)
    announce("Recent", "sent", "cancelled")
    clock.advance(-2 * DAY)
    notify_board(world.company, "blocked", "Not picked up")
    clock.advance(31 * DAY)

    jobs.expire()

    assert set(Notice.objects.values_list("title", "deliveries__status")) == {
        ("Half sent", "pending"),
        ("Recent", "sent"),
        ("Recent", "cancelled"),
        ("Not picked up", None),
    }


def test_sessions_and_sign_in_links_go_once_they_are_useless(world, client, clock):
    client.force_login(world.user)
    create_sign_in_link(world.user)
    for days, left in ((0, 1), (15, 0)):
        clock.advance(days * DAY)
        jobs.expire()
        assert (Session.objects.count(), SignInLink.objects.count()) == (left, left)


def test_an_idempotency_key_is_remembered_for_a_week(world, clock):
    statuses = []
    for days in (0, 6, 2):
        clock.advance(days * DAY)
        jobs.expire()
        statuses.append(world.board.post("{C}/issues", title="Once", idempotencyKey="k").status_code)
    assert statuses == [201, 200, 201]
