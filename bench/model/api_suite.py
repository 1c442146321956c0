"""A Python agent's calls to an API that is stricter than its description."""

import ast
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, ValidationError, create_model

from bench.model.sandbox import Ran
from bench.model.work import Call, Suite, Task

_CALLS: dict[str, dict[str, Any]] = {
    "get_order": {"order_id": str},
    "convert_price": {"amount": float, "currency": Literal["usd", "eur", "gbp"]},
    "open_ticket": {"title": str, "priority": Literal["LOW", "MEDIUM", "HIGH"]},
    "close_shop": {"day": Annotated[str, Field(pattern=r"^\d{4}/\d{2}/\d{2}$")]},
    "tag_product": {"name": str, "tags": list[str]},
    "set_stock": {"sku": Annotated[str, Field(pattern="^[A-Z]+$")], "quantity": int},
}
_GOODS = "lamp desk chair kettle mirror rug shelf clock vase stool fan mug tray quilt bench crate sofa basket"
_CURRENCIES = (("euros", "eur"), ("US dollars", "usd"), ("British pounds", "gbp"))
_PRIORITIES = ("low", "medium", "high")
_TAGS = ("sale", "new", "fragile", "heavy")


def _tasks() -> Iterator[Task]:
    """Each check is what the API prints for the right call."""
    for n, item in enumerate(_GOODS.split()):
        (money, code), priority, tag = _CURRENCIES[n % 3], _PRIORITIES[n % 3], _TAGS[n % 4]
        order, amount, day = 1042 + 317 * n, 15 + 7 * n, date(2025, 1, 14) + timedelta(days=23 * n)
        yield Task(f"Look up order {order}.", f"get_order {order}")
        yield Task(f"Convert the price {amount} to {money}.", f"convert_price {amount}.0 {code}")
        title = f"Broken {item}"
        yield Task(f'Open a ticket "{title}" of {priority} priority.', f"open_ticket {title} {priority.upper()}")
        yield Task(f"Close the shop on {day.day} {day:%B %Y}.", f"close_shop {day:%Y/%m/%d}")
        yield Task(f'Give the product "{item}" the tag "{tag}".', f"tag_product {item} ['{tag}']")
        yield Task(f"Set the stock of the SKU {item} to {amount}.", f"set_stock {item.upper()} {amount}")


def _answer(text: str) -> tuple[int, str]:
    """Return the API's status and output. The call is only parsed, so it needs no sandbox."""
    try:
        call = ast.parse(text, mode="eval").body
        if not isinstance(call, ast.Call) or (name := ast.unparse(call.func)) not in _CALLS:
            raise ValueError
        given = dict(zip(_CALLS[name], map(ast.literal_eval, call.args), strict=False))
        given |= {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
    except (SyntaxError, ValueError, TypeError):
        return 1, "Expected one call of a listed function, with literal arguments"
    try:
        arguments = create_model(name, __config__=ConfigDict(strict=True, extra="forbid"), **_CALLS[name])(**given)
    except ValidationError as refusal:
        return 1, "\n".join(f"{name}: {error['loc'][0]}: {error['msg']}" for error in refusal.errors())
    return 0, " ".join(map(str, [name, *arguments.model_dump().values()]))


def _judge(task: Task, call: str, project: Path) -> Call:
    ran = Ran(call, *_answer(call))
    return Call([ran], frozenset(ran.output.splitlines() if ran.status else ()), ran.output == task.check)


API = Suite(
    "api",
    "You are a shop's agent. Reply with only one Python call, in one code block. You can call:\n"
    + "\n".join(f"{name}({', '.join(arguments)})" for name, arguments in _CALLS.items()),
    list(_tasks()),
    _judge,
)
