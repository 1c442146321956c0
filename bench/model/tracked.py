"""The Python agent's own lines. They are a script, so that they can run on the client of any release."""

import json
import sys
from contextlib import suppress

from selfmodel_client import Client


def main(session: str) -> None:
    client, calls = Client(session=session), json.load(sys.stdin)
    if not calls:
        print(client.context(brief=True), end="")
        return
    with suppress(ValueError), client.track("shop") as work:
        last_call, has_failed, last_output = calls[-1]
        for call, status, output in calls:
            for error in output.splitlines() if status and hasattr(work, "mistake") else ():  # Release 2 has none.
                work.mistake(error, failed=call, worked=None if has_failed else last_call)
        if has_failed:
            raise ValueError(last_output)


if __name__ == "__main__":
    main(sys.argv[1])
