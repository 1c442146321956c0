"""The child process that checks a URL or sends a message, reading JSON from stdin and answering on stdout."""

import faulthandler
import json
import sys
from typing import Any

from reliability.channels import address_guard, chat_and_email, webhooks
from reliability.channels.errors import explained
from reliability.channels.sending import DEADLINE, Outgoing


def handle(request: dict[str, Any]) -> dict[str, object]:
    url = request["url"]
    is_webhook = not chat_and_email.serves(url)
    if "message" not in request:
        destination, host = webhooks.describe(url) if is_webhook else chat_and_email.describe(url)
        if host and not request["allow_private"]:
            address_guard.check(host)
        return {"destination": destination}
    address_guard.install(allow_private=request["allow_private"])
    if is_webhook:
        webhooks.send(url, Outgoing(*request["message"]), request["signing_secret"])
    else:
        chat_and_email.send(url, Outgoing(*request["message"]))
    return {}


def main() -> None:
    faulthandler.dump_traceback_later(DEADLINE + 1, exit=True)  # Exit even if the server was killed meanwhile.
    try:
        answer = handle(json.load(sys.stdin))
    except Exception as error:
        failure = explained(error)
        answer = {"error": str(failure), "tries": failure.tries}
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
