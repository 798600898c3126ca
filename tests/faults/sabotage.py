"""Settings for a Paperclip with no lock on checkout and no fencing, to show that the audit notices."""

import time

from django.core.signals import request_started

from paperclip.settings import *  # noqa: F403


def remove_the_guards(**_):
    from agents.models import Run
    from tasks.models import Task
    from tasks.services import checkout

    def read_without_locking(actor, task_id):
        task = Task.objects.get(id=task_id)
        time.sleep(1)  # so that the race does not depend on luck
        return task

    checkout.lock_task = read_without_locking
    Run.may_write = True


request_started.connect(remove_the_guards)
