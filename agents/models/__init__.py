"""The models of companies, agents, runs, credentials and the history."""

from agents.models.activity import Activity, Notice
from agents.models.agent import UNEMPLOYED, Agent, AgentStatus, PauseReason, Role
from agents.models.company import Company, CompanyStatus, Member, MemberRole
from agents.models.credentials import AgentKey, BoardToken, IdempotentReply, SignInLink
from agents.models.run import LIVE_STATUSES, Run, RunLogChunk, RunStatus, Wake, WakeSource

__all__ = [
    "LIVE_STATUSES",
    "UNEMPLOYED",
    "Activity",
    "Agent",
    "AgentKey",
    "AgentStatus",
    "BoardToken",
    "Company",
    "CompanyStatus",
    "IdempotentReply",
    "Member",
    "MemberRole",
    "Notice",
    "PauseReason",
    "Role",
    "Run",
    "RunLogChunk",
    "RunStatus",
    "SignInLink",
    "Wake",
    "WakeSource",
]
