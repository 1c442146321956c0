"""Sessions that make mistakes, and what an agent then reads."""

from reliability.models import Lesson
from tests.api_cast import outcome

HEADING = "### Repeated Mistakes"
ERRCHECK = {"rule": "errcheck", "text": "Error return value is not checked"}
FAILED_TEST = {"text": "FAILED test_total"}


def misuse(name):
    path = f"app/[id]/{name}.tsx"
    return {"text": f"zsh: no matches found: {path}", "failed": f"git add {path}", "worked": f"git add '{path}'"}


def turn(session, *mistakes, project="shop", domain="lint", success=True, **fields):
    labels = {"project": project} if project else {}
    return outcome(domain, success, sessionId=session and str(session), mistakes=mistakes, labels=labels, **fields)


def repeat(api, *mistakes, sessions="abc", **fields):
    api.record_all(turn(session, *mistakes, **fields) for session in sessions)


def repeated(api, **asked):
    """The lines under the heading."""
    section = api.prompt(**asked).partition(f"{HEADING}\n")[2].partition("\n\n")[0]
    return [line.removeprefix("- ") for line in section.splitlines()]


def listed(api, **query):
    return api.read("mistakes", **query)["items"]


def lesson_of(mistake):
    return Lesson.objects.filter(mistakes__text=mistake["text"]).distinct().get()


def all_that_is_read(api, domain="lint"):
    """Every reply that gives an agent its lessons, as text. It adds one failure with no lesson."""
    api.survey(binaries=["git"])
    check = api.send("check", host="build-01", needs=["git"], domain=domain)
    replies = [api.record(domain), check, api.read("self-model")]
    return [*map(str, replies), *(api.prompt(brief=brief, host="build-01") for brief in (True, False))]
