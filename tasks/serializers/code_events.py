"""A task's code as it appears in a webhook's event. The diff and the check's output stay out, as they can be large."""

from tasks.models import Check, TaskBranch
from tasks.serializers.branches import ChangesSerializer, CheckSerializer


class EventCheck(CheckSerializer):
    class Meta:
        model = Check
        fields = ["id", "status", "commit", "ending", "exit_code", "started_at", "finished_at"]


class EventCode(ChangesSerializer):
    class Meta:
        model = TaskBranch
        fields = [
            *["branch", "target", "base", "head", "commits", "commit_count", "file_count", "added", "removed"],
            *["check", "check_waived", "landed_commit", "landed_at", "pull_request_url"],
        ]
