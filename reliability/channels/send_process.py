"""The courier's side: one errand from standard input, and its answer on standard output."""

import faulthandler
import json
import sys
from typing import Any

from reliability.channels import address_guard as guard
from reliability.channels import chat_and_email as services
from reliability.channels import webhooks
from reliability.channels.errors import explained
from reliability.channels.sending import DEADLINE, Letter


def carry_out(errand: dict[str, Any]) -> dict[str, object]:
    url = errand["url"]
    is_webhook = not services.serves(url)
    if "letter" not in errand:
        destination, host = webhooks.describe(url) if is_webhook else services.describe(url)
        if host and not errand["allow_private"]:
            guard.check(host)
        return {"destination": destination}
    guard.install(allow_private=errand["allow_private"])
    if is_webhook:
        webhooks.send(url, Letter(*errand["letter"]), errand["signing_secret"])
    else:
        services.send(url, Letter(*errand["letter"]))
    return {}


def main() -> None:
    faulthandler.dump_traceback_later(DEADLINE + 1, exit=True)  # In case the server is killed, and cannot stop us.
    try:
        answer = carry_out(json.load(sys.stdin))
    except Exception as error:
        failure = explained(error)
        answer = {"error": str(failure), "tries": failure.tries}
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
