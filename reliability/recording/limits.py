"""How many domains an agent may have."""

from reliability.models import Domain
from selfmodel_common.errors import InvalidRequest

MAX_DOMAINS = 2000  # Less the archived. A sample that revives one of those is never refused, so they need a limit too.
MAX_WITH_ARCHIVED = 5000


def room_for_domains(agent_id: int | None) -> int:
    domains = Domain.objects.filter(agent=agent_id)
    return max(0, min(MAX_DOMAINS - domains.unarchived().count(), MAX_WITH_ARCHIVED - domains.count()))


def too_many_domains(name: str, position: int | None = None) -> InvalidRequest:
    message = (
        f"An agent can have {MAX_DOMAINS:,} domains, or {MAX_WITH_ARCHIVED:,} with the archived, and “{name}” would be "
        "one more. To archive or delete many at once, open /domains/tidy/ on the dashboard."
    )
    return InvalidRequest(message, field="domain", position=position)
