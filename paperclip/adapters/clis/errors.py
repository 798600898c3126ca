"""Works out what a CLI's failure means. Most CLIs report a failure only as free text."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.utils import timezone

# A number counts as an HTTP status only after one of these words, because stack traces are full of numbers.
STATUS = re.compile(r"""(?:\bstatus|\bcode|API Error)[\\"': ]{1,6}([45]\d\d)\b""", re.I)
REFUSED_LOGIN = re.compile(
    r"not logged in|please run /login|(?:log|sign) in again|invalid[ _-](?:x-)?api[ _-]key|incorrect api key"
    r"|api key (?:not valid|is missing|expired)|(?:oauth|refresh|access) token (?:has expired|was revoked)"
    r"|authentication_(?:failed|error)|API_KEY_INVALID|manual authorization is required|ProviderAuthError",
    re.I,
)
RATE_LIMIT = re.compile(
    r"rate[ _]limit|too many requests|usage[ _]limit|hit your \w* ?limit|resource_exhausted|insufficient_quota"
    r"|quota exceeded|(?:exceeded|exhausted) your (?:\w+ )?(?:quota|capacity)|credit balance is too low",
    re.I,
)
OUTAGE = re.compile(
    r"connection (?:error|refused|failed)|ECONN|ENOTFOUND|fetch failed|unable to connect|MCP server", re.I
)
UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
SPAN = r"(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h|d)[a-z]*[ ,]*(?:and )?"
WAIT = re.compile(rf"(?:try again|retry|resets?) (?:in|after) ((?:{SPAN})+)", re.I)
CLOCK = re.compile(r"try again at (?:(\w{3} \d\d?)\w\w, (\d{4}) )?(\d\d?:\d\d [AP]M)", re.I)


@dataclass(frozen=True)
class CliError:
    message: str
    stated_status: int | None = None
    stated_reset: datetime | None = None

    @property
    def status(self) -> int:
        return self.stated_status or int(([0, *STATUS.findall(self.message)])[-1])

    @property
    def is_refused_login(self) -> bool:
        return self.status == 401 or bool(REFUSED_LOGIN.search(self.message))

    @property
    def is_rate_limit(self) -> bool:
        return self.status == 429 or bool(RATE_LIMIT.search(self.message))

    @property
    def may_be_caused_by_session(self) -> bool:
        """Whether the error might go away in a new conversation."""
        is_outage = self.status >= 500 or bool(OUTAGE.search(self.message))
        return not (self.is_refused_login or self.is_rate_limit or is_outage)

    @property
    def reset(self) -> datetime | None:
        return self.stated_reset or reset_after_wait(self.message) or reset_by_clock(self.message)


def from_now(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=min(seconds, 366 * 86400))


def reset_after_wait(message: str) -> datetime | None:
    if wait := WAIT.search(message):
        return from_now(sum(float(count) * UNITS[unit] for count, unit in re.findall(SPAN, wait[1].lower())))
    return None


def reset_by_clock(message: str) -> datetime | None:
    """Read a reset time such as “try again at 3:45 PM”.

    A CLI prints it in the time zone that it inherits from the worker, which Django sets to UTC.
    """
    if not (clock := CLOCK.search(message)):
        return None
    day, year, time = clock.groups()
    date = f"{day} {year}" if day else f"{timezone.now():%b %d %Y}"
    try:
        return datetime.strptime(f"{date} {time}", "%b %d %Y %I:%M %p").replace(tzinfo=UTC) + timedelta(minutes=1)
    except ValueError:
        return None
