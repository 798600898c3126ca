from paperclip.dashboard.actions import agents, people, secrets, tasks
from paperclip.dashboard.actions.base import Action

ACTIONS: dict[str, type[Action]] = {
    "reply": tasks.Reply,
    "move": tasks.Move,
    "escalate": tasks.Escalate,
    "take_over": tasks.TakeOver,
    "reassign": tasks.Reassign,
    "set_priority": tasks.SetPriority,
    "set_goal": tasks.SetGoal,
    "set_project": tasks.SetProject,
    "bulk": tasks.Bulk,
    "wake": agents.Wake,
    "pause": agents.Pause,
    "resume": agents.Resume,
    "approve": agents.Approve,
    "terminate": agents.Terminate,
    "cancel_run": agents.CancelRun,
    "make_key": agents.MakeKey,
    "revoke_key": agents.RevokeKey,
    "invite": people.Invite,
    "invite_again": people.InviteAgain,
    "remove_member": people.RemoveMember,
    "delete_secret": secrets.DeleteSecret,
    "show_signing_secret": secrets.ShowSigningSecret,
    "make_token": people.MakeToken,
    "revoke_token": people.RevokeToken,
}
