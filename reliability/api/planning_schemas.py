"""The API's schemas for what an agent asks before it works: its prompt block, and whether it can do a thing."""

from typing import Annotated

from pydantic import Field, StrictBool

from inventory.schemas import Approach, StaleReason
from reliability.schemas import DomainState
from selfmodel_common.api import Message, Name, OptionalName, Reply

MAX_APPROACHES = 50
MAX_NEEDS = 100


class ContextRequest(Reply):
    """Unknown fields are ignored, since memory clients send `userMessage` and `maxTokens`."""

    host: OptionalName = ""
    session_id: OptionalName = ""
    max_chars: int | None = Field(None, ge=0, description="Gaps go first, then lessons, never a domain")
    brief: bool = Field(True, description="The commonest groups, in 10,000 characters. False gives every lesson")
    project: OptionalName = Field("", description="Leaves out the lessons that were seen only in other projects")
    focus: OptionalName = Field("", description="A domain. The others keep their line and lose their lessons")


class ContextBody(ContextRequest):
    parts: bool = Field(False, description="Also return what the block is made from, with nothing left out for size")


class RankedList(Reply):
    ranked: list[tuple[int, str]] = Field(description="In the order shown, each after its rank: the lowest goes last")
    total: int


class KeptPart(Reply):
    name: str
    failures: RankedList
    strategies: RankedList


class DomainPart(KeptPart):
    percent: int
    sample_count: int


class BlockParts(Reply):
    domains: list[DomainPart]
    gaps: RankedList
    stale_line: str = Field(description="Empty while the host's inventory is fresh")
    kept: list[KeptPart] = Field(description="Healthy domains with lessons that are kept or on trial")
    silent: list[DomainPart] = Field(description="The weak domains that a brief block folds into one line")
    brief: bool
    mistakes: RankedList = Field(description="The repeated mistakes, as finished lines")


class ContextReply(Reply):
    text: str
    total_tokens: int
    truncated: bool
    parts: BlockParts | None = None


Needs = Annotated[list[Name], Field(min_length=1, max_length=MAX_NEEDS)]


class Check(Message):
    """Give either `needs` or `approaches`."""

    host: Name
    session_id: OptionalName = ""
    domain: OptionalName = ""
    project: OptionalName = Field("", description="Leaves out the domain's lessons from other projects")
    needs: Needs | None = None
    approaches: Annotated[list[Needs], Field(min_length=1, max_length=MAX_APPROACHES)] | None = None
    log_gap: StrictBool = True


class CheckReply(Reply):
    can: bool
    certain: bool = Field(True, description="False when `can` is false only because nobody has looked")
    stale: bool
    stale_reasons: list[StaleReason]
    approaches: list[Approach]
    domain: DomainState | None
