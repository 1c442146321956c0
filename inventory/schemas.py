"""The API's requests and replies for surveys, inventories and gaps."""

import operator
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, StrictBool

from selfmodel_common.api import (
    Message,
    Moment,
    Name,
    OptionalId,
    OptionalName,
    OptionalPhrase,
    OptionalText,
    Phrase,
    Reply,
    Sentence,
    Text,
)

MAX_SECTION_ITEMS = 5000

StaleReason = Literal["session", "gap", "age"]
SectionName = Literal["skills", "tools", "nodes", "binaries"]


class SurveyItem(Message):
    name: Name
    available: StrictBool = True
    version: OptionalText = ""
    path: OptionalText = ""
    description: OptionalText = ""
    produces: OptionalText = ""
    detail: OptionalText = Field("", description="Why it is unavailable, or anything else worth knowing")


Section = Annotated[list[SurveyItem], Field(max_length=MAX_SECTION_ITEMS, fail_fast=True)] | None


class SurveyReport(Message):
    """A section that is left out keeps its last value. An empty list means that the host has none of that kind."""

    host: Name
    session_id: OptionalName = ""
    skills: Section = None
    tools: Section = None
    nodes: Section = None
    binaries: Section = None
    looked_for: Annotated[list[Name], Field(max_length=MAX_SECTION_ITEMS, fail_fast=True)] | None = Field(
        None, description="The binaries that were looked up, found or not. Without it, every name counts as looked for"
    )
    partial: list[SectionName] = Field([], max_length=4, description="The sections known to be incomplete")
    workspace: OptionalName = Field("", description="Surveys that share this name form one line, across sessions")


class Change(Reply):
    added: list[str] = []
    removed: list[str] = []
    changed: list[str] = []


class SurveyReceipt(Change):
    snapshot_id: int
    unchanged_sections: list[str]
    look_for: list[str] | None = Field(None, description="Binaries that other hosts list, and `lookedFor` left out")


class ReportedGap(Message):
    host: Name
    what: Phrase
    why: Text
    capability: OptionalPhrase = Field("", description="`kind:name`; any other text names a binary")
    automatic: StrictBool = Field(False, description="An automatic gap lapses after 7 days without a report")
    occurred_at: Moment = None
    id: OptionalId = Field("", description="Your own id for this report, which makes a retry safe")
    former_ids: list[Name] = Field([], max_length=10, description="Ids under which it may have been sent before")


class GapTask(Reply):
    what: str
    why: str


class GapSummary(GapTask):
    count: int
    capability: str | None


class OpenGap(GapSummary):
    tasks: list[GapTask] = Field(description="Each task that the gap blocks, with its own reason, latest first")


class GapReceipt(GapSummary):
    gap_id: int
    duplicate: bool
    open: bool


class Resolution(Message):
    host: Name
    what: Sentence = Field(description="The gap's `what`, or its capability")


class ResolutionReceipt(Reply):
    resolved: bool = Field(description="False if the gap was not open")


class InventoryReply(Reply):
    host: str
    last_updated: datetime | None
    session_id: str | None
    stale: bool
    stale_reasons: list[StaleReason]
    last_change: Change
    skills: list[SurveyItem]
    tools: list[SurveyItem]
    nodes: list[SurveyItem]
    binaries: list[SurveyItem]
    partial: list[str] = Field([], description="The sections that are incomplete, or were never sent")
    looked_for: list[str] | None = None
    gaps: list[OpenGap]


class Lack(Reply):
    need: str
    why: str
    available_on: list[str]
    installed: bool = Field(
        False, exclude_if=operator.not_, description="It was installed after its gap was reported: resolve the gap"
    )


class Approach(Reply):
    needs: list[str]
    ready: bool
    missing: list[Lack]
