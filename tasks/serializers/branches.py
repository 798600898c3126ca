"""What clients are told about a task's code."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from paperclip.lib.rest.serializers import ApiModelSerializer, ApiSerializer, Timestamp, render
from paperclip.lib.text import BODY_LIMIT
from tasks.models import ChangedFile, Check, TaskBranch
from tasks.queries.diffs import short_diff


class CheckSerializer(ApiModelSerializer):
    started_at = Timestamp(source="created_at")

    class Meta:
        model = Check
        fields = ["status", "commit", "ending", "output", "started_at", "finished_at"]


class FileSerializer(ApiModelSerializer):
    class Meta:
        model = ChangedFile
        fields = ["path", "old_path", "status", "added", "removed", "is_binary", "is_protected"]


class PatchSerializer(ApiModelSerializer):
    class Meta:
        model = ChangedFile
        fields = [*FileSerializer.Meta.fields, "patch", "is_cut"]


class CommitSerializer(ApiSerializer):
    id = serializers.CharField()
    subject = serializers.CharField()
    author = serializers.CharField()
    created_at = serializers.CharField()


class ChangesSerializer(ApiModelSerializer):
    branch = serializers.CharField(source="name")
    commits = serializers.SerializerMethodField()
    files = serializers.SerializerMethodField()
    check = CheckSerializer(source="latest_check", allow_null=True)
    check_waived = serializers.BooleanField(source="is_waived")
    pull_request_url = serializers.SerializerMethodField()

    class Meta:
        model = TaskBranch
        fields = [
            *["branch", "target", "base", "head", "commits", "commit_count", "files", "file_count", "added", "removed"],
            *["uncommitted", "check", "check_waived", "landed_commit", "landed_at", "pull_request_url"],
        ]

    @extend_schema_field(CommitSerializer(many=True))
    def get_commits(self, branch: TaskBranch) -> list[dict[str, Any]]:
        return list(branch.commits)

    @extend_schema_field(FileSerializer(many=True))
    def get_files(self, branch: TaskBranch) -> list[dict[str, Any]]:
        return [render(FileSerializer, file) for file in branch.files.defer("patch")] if branch.file_count else []

    def get_pull_request_url(self, branch: TaskBranch) -> str | None:
        return branch.pull_request.get("url")  # type: ignore[no-any-return]


class ChangesWithDiff(ChangesSerializer):
    diff = serializers.SerializerMethodField(help_text="The patches that fit. It ends by saying what it leaves out.")

    class Meta:
        model = TaskBranch
        fields = [*ChangesSerializer.Meta.fields, "diff"]

    def get_diff(self, branch: TaskBranch) -> str | None:
        return short_diff(branch) if branch.file_count else None


class DiffQuery(ApiSerializer):
    path = serializers.CharField(required=False, trim_whitespace=False, help_text="Only this file.")


class WaiverBody(ApiSerializer):
    reason = serializers.CharField(max_length=BODY_LIMIT)
    commit = serializers.CharField(required=False, max_length=64, help_text="The `head` that you mean.")
