"""Who is acting, and the checks that every service starts with."""

import functools
import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any, ParamSpec, TypeVar

from django.contrib.auth.models import User
from django.db import models
from django.db.models import QuerySet
from django.http import HttpRequest

from agents.models import Agent, Member, MemberRole, Run
from paperclip.lib.db.compiled import by_id, compiled
from paperclip.lib.db.locking import in_transaction, lock_row
from paperclip.lib.errors import Conflict, Forbidden, Invalid, NotFound, Unauthenticated
from paperclip.lib.text import as_uuid

M = TypeVar("M", bound=models.Model)
P = ParamSpec("P")
R = TypeVar("R")


@compiled
def memberships(user_id: int) -> QuerySet[Member]:
    return Member.objects.filter(user_id=user_id).only("company", "role")


@dataclass(frozen=True)
class Actor:
    """A Board member (`user`) or an agent. If neither is set, the actor is the system."""

    user: User | None = None
    agent: Agent | None = None
    run: Run | None = None
    # The role that a person needs in the company of each row that this actor finds. See `needing`.
    needs: MemberRole = field(default=MemberRole.VIEWER, compare=False)

    @property
    def name(self) -> str:
        if self.user:
            return person_name(self.user)
        return self.agent.name if self.agent else "Paperclip"

    @property
    def agent_id(self) -> uuid.UUID | None:
        return self.agent.id if self.agent else None

    @property
    def user_id(self) -> int | None:
        return self.user.id if self.user else None

    @property
    def run_id(self) -> uuid.UUID | None:
        return self.run.id if self.run else None

    @property
    def authorship(self) -> dict[str, Any]:
        return {"agent_id": self.agent_id, "user_id": self.user_id, "run_id": self.run_id}

    @property
    def has_full_access(self) -> bool:
        """The Board, the CEO and the system may read and assign everything."""
        return self.agent is None or self.agent.is_ceo

    @functools.cached_property
    def roles(self) -> dict[uuid.UUID, str] | None:
        """A person's role in each of their companies. None means that no role limits the actor."""
        if self.user is None or self.user.is_superuser:
            return None
        return {member.company_id: member.role for member in memberships(self.user.id)}

    @property
    def company_ids(self) -> Collection[uuid.UUID] | None:
        """The ids of the actor's companies. None means all companies, for the system and for superusers."""
        return (self.agent.company_id,) if self.agent else self.roles

    def needing(self, role: MemberRole) -> "Actor":
        """Return the same actor, who is refused any row of a company in which they lack this role."""
        if self.roles is None or self.needs in role.and_above():
            return self
        limited = replace(self, needs=role)
        vars(limited)["roles"] = self.roles
        return limited

    def has_role(self, company_id: uuid.UUID, role: MemberRole) -> bool:
        return self.roles is None or self.roles.get(company_id) in role.and_above()

    def has_role_anywhere(self, role: MemberRole) -> bool:
        return self.roles is None or any(self.has_role(company_id, role) for company_id in self.roles)

    def scope(self, rows: QuerySet[M], company: str = "company_id") -> QuerySet[M]:
        """Keep only the rows of the actor's companies."""
        if self.company_ids is None:
            return rows
        return rows.filter(**{f"{company}__in": [pk for pk in self.company_ids if self.has_role(pk, self.needs)]})

    def require_in_scope(self, row: M | None, what: str) -> M:
        """Return the row if it is in one of the actor's companies. Any other row is reported as missing."""
        company_ids = self.company_ids
        if row is None or (company_ids is not None and row.company_id not in company_ids):  # type: ignore[attr-defined]
            raise NotFound(what)
        if self.roles is not None:
            self.require_role(row.company_id, self.needs, "do that")  # type: ignore[attr-defined]
        return row

    def get(self, model: type[M], pk: uuid.UUID) -> M:
        return self.require_in_scope(by_id(model, pk), str(model._meta.verbose_name))

    def lock(self, model: type[M], pk: uuid.UUID) -> M:
        return self.require_in_scope(lock_row(model, pk), str(model._meta.verbose_name))

    def require_board(self, to_do: str) -> None:
        if self.agent:
            raise Forbidden("board_only", f"Only the Board can {to_do}. Ask for it in a comment.")

    def require_role(self, company_id: uuid.UUID, role: MemberRole, to_do: str) -> None:
        if not self.has_role(company_id, role):
            raise role_required(role, to_do)

    def require_admin(self, company_id: uuid.UUID | None, to_do: str) -> None:
        """Without a company, being an admin of any is enough, because every admin is trusted with the server."""
        self.require_board(to_do)
        if company_id:
            self.require_role(company_id, MemberRole.ADMIN, to_do)
        elif not self.has_role_anywhere(MemberRole.ADMIN):
            raise role_required(MemberRole.ADMIN, to_do)

    def require_agent(self) -> Agent:
        if self.agent is None:
            raise Unauthenticated("agent_required", "This call is for agents. Use a run token or an agent's key.")
        return self.agent


SYSTEM = Actor()


def person_name(user: User) -> str:
    return (user.get_full_name() or user.username)[:200]


def role_required(role: MemberRole, to_do: str) -> Forbidden:
    return Forbidden("role_required", f"You need the role “{role}” to {to_do}. Ask an admin.", requiredRole=role.value)


def unknown_reference(model: type[models.Model], ref: object) -> Invalid:
    missing = f"This company has no {model._meta.verbose_name} “{ref}”."
    for_people = f"This company has no such {model._meta.verbose_name}." if as_uuid(str(ref)) else missing
    return Invalid("unknown_reference", for_people).in_api(f"{missing} Check the id.")


def referenced(model: type[M], company_id: uuid.UUID, pk: uuid.UUID | None) -> M | None:
    """Return the row that an id in a request's body names. It must belong to the company."""
    row = by_id(model, pk)
    if pk is not None and (row is None or row.company_id != company_id):  # type: ignore[attr-defined]
        raise unknown_reference(model, pk)
    return row


def require_live_run(actor: Actor) -> None:
    """Lock the agent's run, so that it cannot end between this check and the commit."""
    if actor.run is None:
        raise Unauthenticated(
            "run_required",
            "Writes belong to a run. Open one with POST /api/agents/me/heartbeats"
            " and send its id as X-Paperclip-Run-Id.",
        )
    if not lock_row(Run, actor.run.id).may_write:
        raise Conflict("run_ended", "Your run has ended, so nothing was changed. Stop now.", retry=False)


def service(function: Callable[P, R], role: MemberRole = MemberRole.MEMBER) -> Callable[P, R]:
    """Decorate a service that writes. It runs in one transaction, which first checks that an agent's run is live.

    The service takes its `Actor` as the keyword `actor`. A person needs `role` for every row that it finds.
    """

    @in_transaction
    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        actor = kwargs["actor"]
        assert isinstance(actor, Actor)
        if actor.agent:
            require_live_run(actor)
        elif actor.user:
            kwargs["actor"] = actor.needing(role)
        return function(*args, **kwargs)

    return run


def commenter_service(function: Callable[P, R]) -> Callable[P, R]:
    return service(function, MemberRole.COMMENTER)


def actor_of(request: HttpRequest) -> Actor:
    """Return the request's actor. It is created only once, because it caches its roles."""
    assert isinstance(request.user, User)
    actor: Actor = vars(request).setdefault("board_actor", Actor(user=request.user))
    return actor
