"""The commands that connect an agent program, and those that it starts."""

from argparse import Namespace
from importlib.util import find_spec

from selfmodel_client.cli.commands import DONE, FAILED
from selfmodel_client.integrations import installing
from selfmodel_client.shared.text import one_line
from selfmodel_client.transport.connection import Connection


def hook(connection: Connection, options: Namespace) -> int:
    from selfmodel_client.integrations.hook import main

    return main([options.agent])


def mcp(connection: Connection, options: Namespace) -> int:
    if find_spec("mcp") is None:
        connection.warn("The MCP server needs an extra: pip install './client[mcp]'")
        return FAILED
    from selfmodel_client.integrations.mcp_server import build_server

    build_server().run()
    return DONE


def install(connection: Connection, options: Namespace) -> int:
    if not _edit(options, wanted=True):
        print("Already installed; nothing to change.")
    elif not options.dry_run:
        needs_no_consent = options.user and options.target == "claude-code"
        steps = [] if needs_no_consent else [installing.integration(options.target).CONSENT]
        print(*steps, "`selfmodel doctor` checks every link.", sep="\n")
    if not (connection.settings.url and connection.settings.key):
        print("Set SELFMODEL_URL and SELFMODEL_KEY in the environment that starts the agent.")
    return DONE


def uninstall(connection: Connection, options: Namespace) -> int:
    if not _edit(options, wanted=False):
        print(f"Not installed for this {'user' if options.user else 'folder'}; nothing to change.")
    return DONE


def doctor(connection: Connection, options: Namespace) -> int:
    from selfmodel_client.integrations.doctor import examine

    links = examine(connection)
    for link in links:
        print(f"{'BROKEN' if link.state == 'broken' else link.state:8} {link.name:12} {one_line(link.detail)}")
    return FAILED if any(link.state == "broken" for link in links) else DONE


def _edit(options: Namespace, *, wanted: bool) -> bool:
    """Returns whether there was anything to change."""
    edits = installing.changes(options.target, for_user=options.user, wanted=wanted)
    for edit in edits:
        if options.dry_run:
            print(edit.diff())
        else:
            edit.apply()
            print(f"{'Wrote' if edit.after else 'Removed'} {edit.path}")
    return bool(edits)
