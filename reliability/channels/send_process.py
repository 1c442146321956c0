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
    if "message" not in request:
        destination, host = chat_and_email.describe(url) if chat_and_email.serves(url) else webhooks.describe(url)
        if host and not request["allow_private"]:
            address_guard.check(host)
        return {"destination": destination}
    message, secret = Outgoing(*request["message"]), request["signing_secret"]
    # A channel that was added as a webhook stays one, even if its address would now be taken for a chat's.
    if secret and url.lower().startswith("http"):
        address_guard.install("Webhook", allow_private=request["allow_private"])
        webhooks.send(url, message, secret)
    else:
        address_guard.install(chat_and_email.describe(url)[0].service, allow_private=request["allow_private"])
        chat_and_email.send(url, message)
    return {}


def main() -> None:
    faulthandler.dump_traceback_later(DEADLINE + 1, exit=True)  # Exit even if the server was killed meanwhile.
    try:
        answer = handle(json.load(sys.stdin))
    except Exception as error:
        failure = explained(error)
        answer = {"error": str(failure), "advice": vars(failure)}
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
