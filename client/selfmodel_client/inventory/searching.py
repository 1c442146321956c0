"""Finding capabilities by what they are for."""

from pathlib import Path

from selfmodel_client.capabilities import SECTIONS, Item, Sections
from selfmodel_client.inventory import last_survey
from selfmodel_client.inventory.capabilities_file import item_line
from selfmodel_client.inventory.probing import Patience
from selfmodel_client.inventory.survey import survey_again
from selfmodel_client.shared.text import fold
from selfmodel_client.transport.connection import Connection
from selfmodel_client.transport.errors import Unreachable


def search(connection: Connection, query: str) -> list[str]:
    """One line for each capability whose name and description hold every word of the query."""
    settings = connection.settings
    last = last_survey.load(settings)
    if last is None or last["owed"] or last["hurried"] or last_survey.is_outdated(settings, last, Path.cwd()):
        survey_again(connection, Patience.SOME)
    try:
        sections: Sections = connection.get("inventory", {**settings.asker, "q": query}, expect="skills")
    except Unreachable as problem:
        connection.warn(f"{problem} Answering from the last local survey.")
        last = last_survey.load(settings)
        known = last["sections"] if last else {}
        sections = {section: [item for item in items if _matches(item, query)] for section, items in known.items()}
    return [
        item_line({**item, "name": f"{kind}:{item['name']}"})
        for section, kind in SECTIONS.items()
        for item in sections.get(section, [])
    ]


def _matches(item: Item, query: str) -> bool:
    text = fold(f"{item['name']} {item.get('description', '')} {item.get('produces', '')}")
    return all(word in text for word in fold(query).split())
