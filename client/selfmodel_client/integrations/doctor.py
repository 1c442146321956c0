"""Checking each link between an agent and the server."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from selfmodel_client.integrations.installing import integration, is_installed, missing_parts
from selfmodel_client.projects import read_settings, settings_file
from selfmodel_client.settings import PROGRAMS, Settings
from selfmodel_client.shared.text import counted
from selfmodel_client.storage import write_state
from selfmodel_client.transport import outbox
from selfmodel_client.transport.connection import BadCertificate, Connection, ReadOnly, ServerError

CLOCK_TOLERANCE = 120
_SERVER_LINKS = ("address", "proxy", "certificate", "key", "clock")


class Link(NamedTuple):
    name: str
    state: Literal["ok", "broken", "skipped"]
    detail: str


def examine(connection: Connection) -> list[Link]:
    reached = {link.name: link for link in _server_links(connection)}
    works = all(link.state != "broken" for link in reached.values())
    return [
        *(
            reached.get(name) or Link(name, "skipped", "Not tried, since another link is broken.")
            for name in _SERVER_LINKS
        ),
        _queue(connection, may_send=works),
        *_agents(),
        *_rules(),
    ]


def _server_links(connection: Connection) -> Iterator[Link]:
    """Yield the links to the server, up to the first that is broken."""
    url, suspect = connection.settings.url, "address"
    try:
        connection.check_url()
        suspect = "proxy"
        proxy = connection.proxy()
        suspect = "proxy" if proxy else "address"
        if proxy is None:
            yield Link("proxy", "ok", "None is used. If the server needs one, set HTTPS_PROXY or HTTP_PROXY.")
        version = connection.server_version()
    except BadCertificate as problem:
        yield Link("certificate", "broken", str(problem))
        return
    except ServerError as problem:
        advice = " To go around the proxy, add the server's name to NO_PROXY." if suspect == "proxy" else ""
        yield Link(suspect, "broken", f"{problem}{advice}")
        return
    yield Link("address", "ok", f"{url} is Selfmodel {version}.")
    if proxy:
        yield Link("proxy", "ok", f"Requests go through {proxy.label}.")
    yield Link("certificate", "ok", "It is trusted." if url.lower().startswith("https") else "Plain HTTP has none.")
    yield _clock(connection.clock_error())
    yield _key(connection)


def _clock(error: float | None) -> Link:
    if error is None:
        return Link("clock", "skipped", "The server's reply gave no time.")
    if abs(error) <= CLOCK_TOLERANCE:
        return Link("clock", "ok", "It agrees with the server's.")
    how = f"{counted(round(abs(error) / 60), 'minute')} {'ahead of' if error > 0 else 'behind'}"
    return Link("clock", "broken", f"It is {how} the server's. Reports are corrected for that, but turn on NTP.")


def _key(connection: Connection) -> Link:
    try:
        connection.post("self-model/outcomes", {"outcomes": []}, expect="recorded")
    except ReadOnly:
        return Link("key", "broken", "SELFMODEL_KEY is read-only: to record, create a key that may write.")
    except ServerError as problem:
        return Link("key", "broken", str(problem))
    return Link("key", "ok", "It may read and write.")


def _queue(connection: Connection, *, may_send: bool) -> Link:
    settings = connection.settings
    try:
        _try_writing(settings)
    except OSError as error:
        return Link("queue", "broken", f"Cannot write in {settings.directory} ({error.strerror}): set SELFMODEL_DIR.")
    if may_send:
        outbox.Flush(connection).run()
    if refused := outbox.refused_reports(settings):
        advice = "each has a .why file. Fix and move them back to the queue, or delete them"
        return Link("queue", "broken", f"{counted(len(refused), 'refused report')} in {refused[0].parent}: {advice}.")
    if waiting := outbox.queued(settings):
        return Link("queue", "broken", f"{counted(len(waiting), 'report')} not yet sent: run `selfmodel flush`.")
    left = [f" Reports for another URL or key wait in {folder}." for folder in outbox.queues_of_other_servers(settings)]
    return Link("queue", "ok", "".join(["It is empty.", *left]))


def _try_writing(settings: Settings) -> None:
    path = settings.server_dir / "queue" / "doctor"
    write_state(path, {})
    path.unlink(missing_ok=True)


def _agents() -> list[Link]:
    links = [link for program in PROGRAMS for link in _agent(program)]
    nobody = f"No agent is connected here. To connect one, run `selfmodel install {'|'.join(PROGRAMS)}`."
    return links or [Link("hooks", "skipped", nobody), Link("permissions", "skipped", "No agent is connected here.")]


def _agent(program: str) -> list[Link]:
    title = PROGRAMS[program]
    try:
        scopes = [for_user for for_user in (True, False) if is_installed(program, for_user=for_user)]
        if not scopes:
            return []
        # One complete install is enough, for the user or for the folder, so judge the more complete of the two.
        due = {for_user: missing_parts(program, for_user=for_user) for for_user in scopes}
        for_user = min(scopes, key=lambda scope: len(due[scope]))
        obstacle = integration(program).obstacle(for_user=for_user)
    except (OSError, ValueError) as error:
        return [Link("hooks", "broken", f"{title}: {str(error).removesuffix(' Nothing was changed.')}")]
    hooks = Link("hooks", "ok", f"{title} is connected for this {'user' if for_user else 'folder'}.")
    if paths := ", ".join(map(str, due[for_user])):
        advice = f"run `selfmodel install {program}{' --user' * for_user}`"
        hooks = Link("hooks", "broken", f"{title} has missing or outdated hooks or permissions in {paths}: {advice}.")
    if obstacle:
        return [hooks, Link("permissions", "broken", obstacle)]
    return [hooks, Link("permissions", "ok", f"Nothing in {title}'s settings is in the way.")]


def _rules() -> list[Link]:
    if (path := settings_file(Path.cwd())) is None:
        return []
    try:
        rules = read_settings(path).get("outcomes")
        said = "keeps the well-known checks" if rules is None else f"names {counted(len(rules), 'domain')}"
        return [Link("outcomes", "ok", f"{path} {said}.")]
    except (OSError, ValueError) as error:
        return [Link("outcomes", "broken", str(error))]
