import uuid

from agents.activity import record
from agents.actor import Actor, operation, person_name
from agents.db.locking import lock_company
from agents.errors import Conflict
from agents.models import Member
from tasks.models import OPEN, Task
from tasks.waiting import name_some


@operation
def remove_member(*, actor: Actor, member_id: uuid.UUID) -> None:
    """Never the last one, nor one whose tasks would be left waiting on someone who cannot see them."""
    lock_company(actor.get(Member, member_id).company_id)
    actor.require_board("remove Board members")
    member = actor.lock(Member, member_id)
    name = person_name(member.user)
    if not member.company.members.filter(user__is_active=True).exclude(id=member.id).exists():
        raise Conflict("last_member", f"{name} is the last Board member. Add another first.")
    theirs = Task.objects.filter(company=member.company, assignee_user=member.user, status__in=OPEN)
    if tasks := list(theirs.only("identifier").order_by("number")):
        raise Conflict("has_tasks", f"{name} still has {name_some(tasks)}. Reassign that work first.")
    record(actor, "company.member_removed", member.company, note=name)
    member.delete()
