"""Making, revoking and recognising tokens."""

import hashlib
import itertools
import secrets
import uuid
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from agents.actor import Actor, service
from agents.models import UNEMPLOYED, Agent, AgentKey, AgentStatus, BoardToken, Company, Run, RunStatus, SignInLink
from agents.services.activity import record
from paperclip.lib.db.compiled import by_id, compiled
from paperclip.lib.db.locking import advisory_lock, in_transaction
from paperclip.lib.errors import Conflict, Invalid, NotFound, Unauthenticated

AGENT_PREFIX, BOARD_PREFIX, RUN_PREFIX = "pcp_", "pcp_board_", "pcp_run_"
SIGN_IN_LINK_LIFE = timedelta(hours=24)


def hash_token(token: str) -> str:
    # Tokens are 192 random bits, so a fast hash is enough.
    return hashlib.sha256(token.encode()).hexdigest()


def new_token(prefix: str) -> tuple[str, str]:
    """Return a new token and its hash."""
    token = prefix + secrets.token_hex(24)
    return token, hash_token(token)


def create_board_token(user: User, name: str = "default") -> tuple[BoardToken, str]:
    token, token_hash = new_token(BOARD_PREFIX)
    return BoardToken.objects.create(user=user, name=name, token_hash=token_hash), token


def revoke_board_token(user: User, token_id: uuid.UUID) -> None:
    if not BoardToken.objects.filter(user=user, id=token_id).update(revoked_at=timezone.now()):
        raise NotFound("token")


def create_sign_in_link(user: User, made_by: User | None = None) -> str:
    token, token_hash = new_token("")
    expires_at = timezone.now() + SIGN_IN_LINK_LIFE
    SignInLink.objects.create(user=user, made_by=made_by, token_hash=token_hash, expires_at=expires_at)
    return f"{settings.PUBLIC_URL}/login/{token}"


def revoke_sign_in_links(user: User) -> None:
    SignInLink.objects.filter(user=user, revoked_at=None).update(revoked_at=timezone.now())


def revoke_links_made_by(user: User) -> None:
    """Whoever makes a link can also use it, so it must not outlast their role."""
    SignInLink.objects.filter(made_by=user, revoked_at=None).update(revoked_at=timezone.now())


def revoke_tokens_and_links(user: User) -> None:
    user.board_tokens.filter(revoked_at=None).update(revoked_at=timezone.now())
    revoke_sign_in_links(user)
    revoke_links_made_by(user)


def revoke_credentials(user: User) -> None:
    """End every way in. A session holds a hash of the password, so changing that ends the sessions too."""
    revoke_tokens_and_links(user)
    user.set_unusable_password()
    user.save(update_fields=["password"])


def find_sign_in_link(token: str) -> SignInLink | None:
    return SignInLink.objects.filter(token_hash=hash_token(token), user__is_active=True).select_related("user").first()


def redeem_sign_in_link(token: str) -> User | None:
    """Use up the link and return its user. Return None if the link is unknown, used or expired."""
    now = timezone.now()
    link = SignInLink.objects.filter(token_hash=hash_token(token), user__is_active=True)
    spent = link.filter(revoked_at=None, expires_at__gt=now).update(revoked_at=now)
    return link.get().user if spent else None


@service
def create_agent_key(*, actor: Actor, agent_id: uuid.UUID, name: str = "default") -> tuple[AgentKey, str]:
    agent = actor.get(Agent, agent_id)
    actor.require_admin(agent.company_id, "make keys")
    if agent.status in UNEMPLOYED:
        raise Conflict("agent_inactive", f"{agent} is {agent.get_status_display().lower()} and can have no key.")
    token, token_hash = new_token(AGENT_PREFIX)
    key = AgentKey.objects.create(agent=agent, name=name, token_hash=token_hash)
    record(actor, "agent.key_created", agent, note=name)
    return key, token


@service
def revoke_agent_key(*, actor: Actor, agent_id: uuid.UUID, key_id: uuid.UUID) -> None:
    agent = actor.get(Agent, agent_id)
    actor.require_admin(agent.company_id, "revoke keys")
    key = agent.keys.filter(id=key_id).first()
    if key is None:
        raise NotFound("key")
    if agent.keys.filter(id=key_id, revoked_at=None).update(revoked_at=timezone.now()):
        record(actor, "agent.key_revoked", agent, note=key.name)


@compiled
def run_with_token(token_hash: str) -> QuerySet[Run]:
    """The run also says whether its writes need masking for projects' variables, so that most need no query for it."""
    with_variables = Company.objects.filter(id=OuterRef("company_id"), projects__private_values__has_key="env")
    runs = Run.objects.filter(token_hash=token_hash).select_related("agent")
    return runs.annotate(has_project_variables=Exists(with_variables))


@compiled
def agent_with_key(token_hash: str) -> QuerySet[Agent]:
    keyed = Agent.objects.filter(keys__token_hash=token_hash, keys__revoked_at=None)
    return keyed.exclude(status=AgentStatus.TERMINATED)


@compiled
def user_with_token(token_hash: str) -> QuerySet[User]:
    return User.objects.filter(board_tokens__token_hash=token_hash, board_tokens__revoked_at=None, is_active=True)


def authenticate(token: str, run_id: uuid.UUID | None) -> Actor:
    """Return the actor who holds this token. `run_id` is the run that the request names, if any."""
    token_hash = hash_token(token)
    if token.startswith(BOARD_PREFIX):
        if user := user_with_token.first(token_hash):
            return Actor(user=user)
    elif token.startswith(RUN_PREFIX):
        if (run := run_with_token.first(token_hash)) and run.may_write:
            if run_id not in (None, run.id):
                raise Invalid("agent_jwt_run_id_mismatch", "X-Paperclip-Run-Id names another run. Leave it out.")
            return Actor(agent=run.agent, run=renewed(run))
        raise Unauthenticated("invalid_token", "This run token is not valid, or its run has ended. Stop now.")
    elif agent := agent_with_key.first(token_hash):
        return Actor(agent=agent, run=renewed(own_run(agent, run_id)) if run_id else None)
    raise Unauthenticated("invalid_token", "This token is unknown or revoked. Ask the Board for a new one.")


def own_run(agent: Agent, run_id: uuid.UUID) -> Run:
    run = by_id(Run, run_id)
    if run is None or run.agent_id != agent.id:
        raise Invalid("unknown_run", "X-Paperclip-Run-Id names no run of yours. Open one first.")
    return run


def renewed(run: Run) -> Run:
    """Extend a remote run's lease on any API call. To avoid a write per call, it moves only every few seconds."""
    lease = min(timezone.now() + Run.REMOTE_LEASE, run.created_at + Run.LONGEST_REMOTE)
    if run.remote and run.may_write and run.lease_expires_at and lease - run.lease_expires_at > Run.LEASE:
        Run.objects.filter(id=run.id, status=RunStatus.RUNNING).update(lease_expires_at=lease)
    return run


@in_transaction
def ensure_owner() -> User:
    """Return the instance's first superuser. If there is none, create one without a password."""
    advisory_lock("owner")
    owner = User.objects.filter(is_superuser=True, is_active=True).order_by("id").first()
    if owner is None:
        names = (f"owner{number or ''}" for number in itertools.count())
        owner = User.objects.create_superuser(next(n for n in names if not User.objects.filter(username=n).exists()))
    return owner
