from typing import Any

from rest_framework import serializers

from paperclip.costs.queries import GROUPINGS, Total
from paperclip.costs.usage import TOKEN_KINDS, Basis, Usage
from paperclip.lib.rest.serializers import ApiSerializer, Cents, OptionalText, Timestamp, render

BILLING_TYPES = ["metered_api", "subscription_included", "subscription_overage", "credits", "fixed", "unknown"]
SCOPE_TYPES = ["company", "agent", "project"]


def count(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=10**13, required=False, **options)


def reference(**options: Any) -> serializers.UUIDField:
    return serializers.UUIDField(required=False, allow_null=True, **options)


class CostBody(ApiSerializer):
    agent_id = reference(help_text="The caller, by default.")
    heartbeat_run_id = reference(source="run_id", help_text="The caller's run, by default.")
    issue_id = reference(source="task_id", help_text="Without it, the cost is shared among the run's tasks.")
    project_id, goal_id = reference(), reference()
    billing_code = OptionalText(max_length=200)
    provider = serializers.CharField(max_length=100)
    biller = OptionalText(max_length=100)
    model = serializers.CharField(max_length=200)
    billing_type = serializers.ChoiceField(BILLING_TYPES, default="unknown")
    cost_cents = Cents(required=False, allow_null=True, help_text="Leave it out to have the tokens priced.")
    cost_micros = count(allow_null=True, help_text="Millionths of a dollar, where cents are too coarse.")
    input_tokens = count(help_text="Without cached ones.")
    cached_input_tokens, cache_write_tokens, output_tokens = count(), count(), count()
    occurred_at = Timestamp(required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        tokens = {kind: attrs.pop(kind, 0) for kind in TOKEN_KINDS}
        exact, rounded, billing = (
            attrs.pop("cost_micros", None),
            attrs.pop("cost_cents", None),
            attrs.pop("billing_type"),
        )
        micros = rounded if exact is None else exact
        # Clients that must send costCents send 0 for "I do not know".
        if exact is None and micros == 0 and billing == "unknown" and any(tokens.values()):
            micros = None
        covered = billing == "subscription_included"
        usage = Usage(
            provider=attrs.pop("provider"), model=attrs.pop("model"), cost_micros=micros, covered=covered, **tokens
        )
        return attrs | {"usage": usage}


class TotalSerializer(ApiSerializer):
    cost_cents = serializers.IntegerField(source="cents", allow_null=True, help_text="Null where it is unknown.")
    cost_micros = serializers.IntegerField(source="micros", allow_null=True, help_text="Billed plus estimated.")
    billed_micros = serializers.IntegerField(source="billed")
    estimated_micros = serializers.IntegerField(source="estimated")
    unknown_count = serializers.IntegerField(help_text="Entries with no price, which the cost leaves out.")
    unknown_tokens = serializers.IntegerField()
    covered_count = serializers.IntegerField(help_text="Entries that a subscription covered.")
    input_tokens = serializers.IntegerField(source="input")
    cached_input_tokens = serializers.IntegerField(source="cached_input")
    cache_write_tokens = serializers.IntegerField(source="cache_write")
    output_tokens = serializers.IntegerField(source="output")


class CostRow(TotalSerializer):
    """A total, after the keys that it is grouped by."""

    KEYS = {column: key for columns in GROUPINGS.values() for key, column in columns.items()}

    def to_representation(self, instance: Any) -> dict[str, Any]:
        keys = {self.KEYS[column]: value or None for column, value in instance._asdict().items() if column in self.KEYS}
        return keys | render(TotalSerializer, Total.of(instance))


class CostEvent(TotalSerializer):
    id, company_id, agent_id = serializers.UUIDField(), serializers.UUIDField(), serializers.UUIDField()
    heartbeat_run_id = reference()
    issue_id = reference(help_text="Null where it was shared among several, or none.")
    project_id, goal_id, billing_code = reference(), reference(), OptionalText()
    provider, biller, model = serializers.CharField(), serializers.CharField(), serializers.CharField()
    basis = serializers.ChoiceField(Basis.values)
    occurred_at, created_at = Timestamp(), Timestamp()


class CostSummary(TotalSerializer):
    company_id = serializers.UUIDField()
    spend_cents = serializers.IntegerField(allow_null=True)
    budget_cents = serializers.IntegerField()
    utilization_percent = serializers.IntegerField(help_text="Of this month's budget.")
    avoided_launches = serializers.IntegerField(help_text="Wakes that found an empty inbox, ever.")


class BudgetBody(ApiSerializer):
    budget_monthly_cents = Cents(source="budget_monthly_micros", help_text="0 means no limit.")
    budget_monthly_tokens = count()


class AgentBudgetBody(BudgetBody):
    run_cap_cents = Cents(source="run_cap_micros", required=False)


class PolicyBody(ApiSerializer):
    """A budget always runs by the month, warns at 80% and stops at 100%."""

    scope_type = serializers.ChoiceField(SCOPE_TYPES)
    scope_id = serializers.UUIDField()
    amount = Cents()
    window_kind = serializers.ChoiceField(["calendar_month_utc"], required=False)
    warn_percent = serializers.ChoiceField([80], required=False)
    hard_stop_enabled = serializers.ChoiceField([True], required=False)


class BudgetPolicy(ApiSerializer):
    policy_id = serializers.UUIDField(source="id")
    scope_type = serializers.ChoiceField(SCOPE_TYPES, source="_meta.model_name")
    scope_id = serializers.UUIDField(source="id")
    scope_name = serializers.CharField(source="name")
    amount = Cents(source="budget_monthly_micros")
    observed_amount = Cents(source="month_micros")
    remaining_amount = Cents(source="remaining_micros")
    token_limit = serializers.IntegerField(source="budget_monthly_tokens")
    observed_tokens = serializers.IntegerField(source="month_tokens")
    utilization_percent = serializers.SerializerMethodField()
    status = serializers.ChoiceField(["ok", "warning", "hard_stop"], source="budget_status")
    paused = serializers.BooleanField(source="is_exhausted")

    def get_utilization_percent(self, scope: Any) -> int:
        return int(scope.percent_used())


class Incident(ApiSerializer):
    id = serializers.UUIDField(help_text="The id of the company, agent or project.")
    amount_limit = Cents(source="budget_monthly_micros")
    amount_observed = Cents(source="month_micros")
    threshold_type = serializers.SerializerMethodField()

    def get_threshold_type(self, scope: Any) -> str:
        return "hard" if scope.is_exhausted else "soft"


class BudgetOverview(ApiSerializer):
    policies = BudgetPolicy(many=True)
    active_incidents = Incident(many=True)


class Resolution(ApiSerializer):
    action = serializers.ChoiceField(["keep_paused", "raise_budget_and_resume"])
    amount = Cents(required=False)
