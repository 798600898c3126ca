"""Tasks with code in each state, on a real repository."""

import html
import re

from tasks.models import Task
from tests.adapters.repository import COMMIT, shell
from tests.delivery.support import CHECK, Team, write
from tests.pages.support import url_of

CART = """\
from decimal import Decimal


def total(items, discount=0):
    # Prices include tax.
    amount = sum(item.price for item in items)
    return amount - discount
"""
EDIT_CART = r"""
sed -i 's/item.price for/item.price * item.count for/' app/cart.py
sed -i 's/return amount - discount/return max(amount - discount, Decimal("0"))/' app/cart.py
printf '@cached\ndef label(cart):\n    return f"{len(cart)} items <b>"\n' > app/labels.py
git add -A && git commit -qm 'Count each item, and never go below zero'
"""


def shop(world, repository, **workspace):
    (repository / "app/cart.py").write_text(CART)
    shell(repository, f"git add -A && {COMMIT} 'Add the cart'")
    return Team(world, repository, **{"checkCommand": CHECK, "land": "merge"} | workspace)


def in_review(team, script=EDIT_CART, **fields):
    """It has passed its check, and waits on the Board."""
    policy = {"stages": [{"participants": [{"type": "user", "userId": str(team.world.user.id)}]}]}
    return team.finish(script, executionPolicy=policy, **fields)


def hand_in_again(team, task):
    assert team.world.board.move(task, "todo", "Again.").status_code == 200
    team.work(task, write("app/unseen"))
    team.deliver()


def held(team, **fields):
    """The target fails by itself, so it waits on the Board at its check."""
    team.push("app/old", "BROKEN")
    return team.finish(write("app/new"), **fields)


def changes_url(task):
    return f"{url_of(task)}/changes"


def row_of(task):
    return Task.objects.get(id=task["id"])


def words(reply):
    """The text of a page, as one line."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", reply.text)).split())
