from celery import Celery

app = Celery("paperclip", task_cls="paperclip.lib.jobs:Job")
app.config_from_object("django.conf:settings", namespace="CELERY")
# Lower layers send jobs by name through the default app, from any thread.
app.set_default()
app.autodiscover_tasks(related_name="jobs")
