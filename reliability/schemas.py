"""The API's schemas for outcomes, and for the samples, scores and findings that come of them."""

from datetime import datetime
from functools import lru_cache
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, ValidationInfo

from selfmodel_common.api import (
    AS_SENT,
    Message,
    Moment,
    OptionalId,
    OptionalName,
    OptionalNote,
    OptionalPhrase,
    OptionalText,
    OptionalUrl,
    Reply,
    ShortName,
    Text,
)
from selfmodel_common.shared.mistakes import MOST_PER_OUTCOME, Mistake
from selfmodel_common.shared.secret_shapes import mask_label, masked
from selfmodel_common.shared.text import fold, one_line, shorten

MAX_BATCH = 1000
MOST_USED = 10**12
MAX_LABELS, MAX_LABEL_NAME, MAX_LABEL_VALUE = 10, 50, 255


def checked_labels(given: object) -> dict[str, str]:
    """Validate and clean the labels, and drop any label that has no value."""
    if given is None:
        return {}
    if not isinstance(given, dict) or not all(value is None or isinstance(value, str) for value in given.values()):
        raise ValueError('must be an object whose values are text, such as {"prompt": "v12"}')
    if len(given) > MAX_LABELS:
        raise ValueError(f"must have at most {MAX_LABELS} names")
    labels = {}
    for name, value in given.items():
        name, value = one_line(name), one_line(value or "")
        if not 0 < len(name) <= MAX_LABEL_NAME or "=" in name:
            raise ValueError(f"must have names of 1 to {MAX_LABEL_NAME} characters, with no “=”: “{masked(name, 60)}”")
        if len(value) > MAX_LABEL_VALUE:
            raise ValueError(f"must have values of at most {MAX_LABEL_VALUE} characters: “{name}”")
        if value:
            labels[name] = value
    if len(given) > 1 and len(set(map(fold, given))) < len(given):
        raise ValueError("must not have a name twice")
    return labels


def masked_labels(labels: dict[str, str]) -> dict[str, str]:
    return {name: _masked_value(name, value) for name, value in labels.items()}


@lru_cache(maxsize=256)
def _masked_value(name: str, value: str) -> str:
    return shorten(mask_label(name, value), MAX_LABEL_VALUE)


def _labels(given: object, info: ValidationInfo) -> dict[str, str]:
    if info.context is AS_SENT:
        return checked_labels(given)
    if isinstance(given, dict) and len(given) <= MAX_LABELS:
        try:
            return dict(_checked_and_masked(*given.items()))
        except TypeError:  # A value is a list or an object, which the check refuses.
            pass
    return masked_labels(checked_labels(given))


@lru_cache(maxsize=256)  # The outcomes of a batch tend to repeat the same few labels.
def _checked_and_masked(*labels: tuple[str, object]) -> dict[str, str]:
    return masked_labels(checked_labels(dict(labels)))


Labels = Annotated[dict[str, str], BeforeValidator(_labels)]


class ReportedMistake(Message):
    """A failure on the way. A `rule` makes it a broken rule, and otherwise `failed` makes it a misused command."""

    text: Text
    rule: OptionalPhrase = Field("", description="The tool's own name for the rule, such as errcheck")
    failed: OptionalText = Field("", description="The command or call that failed")
    worked: OptionalText = Field("", description="The like one that then worked, or code that keeps the rule")
    calls: int | None = Field(None, strict=True, ge=0, le=1_000_000, description="The tool calls that it cost")

    def as_tuple(self) -> Mistake:
        return Mistake(self.text, self.rule, self.failed, self.worked, self.calls or 0)


Mistakes = Annotated[
    list[ReportedMistake],
    Field(max_length=MOST_PER_OUTCOME),
    BeforeValidator(lambda given: [] if given is None else given),
]


def _needs_an_id(amend: bool, info: ValidationInfo) -> bool:
    if amend and info.data.get("id") == "":
        raise ValueError("needs the id of the outcome to amend")
    return amend


Amend = Annotated[StrictBool, AfterValidator(_needs_an_id)]
Amount = Annotated[float, Field(strict=True, ge=0, le=MOST_USED, allow_inf_nan=False)]


class Outcome(Message):
    domain: ShortName
    success: StrictBool
    failure_pattern: OptionalText = Field("", description="What went wrong. A failure adds it to the lessons")
    strategy: OptionalText = Field("", description="What worked. A success adds it to the lessons")
    id: OptionalId = Field("", description="Your own id for this outcome, which makes a retry safe")
    amend: Amend = Field(False, description="Replace the result, lesson, note and voiding of the sample with this id")
    occurred_at: Moment = None
    host: OptionalName = ""
    model: OptionalName = ""
    session_id: OptionalName = ""
    note: OptionalNote = Field("", description="Detail or links. Shown to people, never put in a prompt")
    missing: OptionalPhrase = Field("", description="A capability whose absence caused the failure")
    task: OptionalPhrase = Field("", description="The job or test case. Its retries and later runs share the name")
    run: OptionalName = Field("", description="The eval run or build that it belongs to")
    labels: Labels = Field(default_factory=dict)
    url: OptionalUrl = Field("", description="Its trace or log")
    voided: StrictBool = Field(False, description="Keep it out of the score: the failure was not the agent's")
    mistakes: Mistakes = Field(default_factory=list, description="What failed on the way, on a success or a failure")
    captured: StrictBool | None = Field(None, description="Its lesson came from a program's output. Nobody wrote it")
    first_time: StrictBool | None = Field(None, description="False if something with no name failed on the way")
    seconds: Amount | None = Field(None, description="How long the work took")
    tokens: int | None = Field(None, strict=True, ge=0, lt=2**53, description="The tokens that the work used")
    cost: Amount | None = Field(None, description="What the work cost, in US dollars")

    @property
    def lesson(self) -> str:
        return self.strategy if self.success else self.failure_pattern

    def would_tell(self, field: str) -> bool:
        """Return whether `strategy` or `failure_pattern` may reach a prompt. The latter is also a gap's reason."""
        is_used = self.success if field == "strategy" else not self.success or self.missing
        return bool(is_used and getattr(self, field))


class ImportedOutcome(Outcome):
    """An outcome from a file."""

    held: StrictBool = False  # The outcome's lesson waits for approval.
    undated: StrictBool = False  # The import made up the outcome's time.


class Batch(Message):
    outcomes: list[Outcome] = Field(max_length=MAX_BATCH)


class BatchReceipt(Reply):
    recorded: int
    duplicates: int


class DomainState(Reply):
    reliability_score: float
    sample_count: int
    success_count: int
    known_failure_patterns: list[str]
    recommended_strategies: list[str]
    url: str


class OutcomeReceipt(Reply):
    sample_id: int
    duplicate: bool
    domain: str
    weak_domains: list[str]
    domains: dict[str, DomainState]


class DomainNames(Reply):
    active_domains: list[str]
    weak_domains: list[str]


class SelfModel(DomainNames):
    domains: dict[str, DomainState]


class SampleMistake(Reply):
    text: str
    rule: str | None
    failed: str | None
    worked: str | None
    calls: int


class VerdictItem(Reply):
    success: bool
    voided: bool
    failure_pattern: str | None
    strategy: str | None
    note: str | None
    at: datetime
    reported_by: str


class SampleItem(Reply):
    sample_id: int
    id: str
    domain: str
    success: bool
    failure_pattern: str | None
    strategy: str | None
    occurred_at: datetime
    host: str | None
    model: str | None
    session_id: str | None
    note: str | None
    missing: str | None
    voided: bool
    score_after: float | None
    reported_by: str
    received_at: datetime
    task: str | None
    run: str | None
    url: str | None
    held: bool = Field(description="Its lesson came from an eval tool, and waits for approval")
    captured: bool
    undated: bool = Field(description="Its time is an import's or a run's, and not its own")
    first_time: bool | None
    seconds: float | None
    tokens: int | None
    cost: float | None
    mistakes: list[SampleMistake]
    history: list[VerdictItem] = Field(description="If it was amended: every verdict, from the first to the present")
    labels: dict[str, str]


class SamplePage(Reply):
    items: list[SampleItem]
    next: str | None


class MistakeItem(Reply):
    rule: str | None
    text: str
    failed: str | None
    worked: str | None
    domain: str
    sessions: int = Field(description="Of all time")
    calls: int = Field(description="The tool calls that it has cost")
    told: bool
    url: str


class MistakeList(Reply):
    items: list[MistakeItem]


class RecentRate(Reply):
    samples: int
    successes: int
    low: float
    high: float


class FindingItem(Reply):
    kind: Literal["capability", "host", "model", "label", "drop", "rise"]
    subject: str
    summary: str


class Diagnosis(Reply):
    recent: RecentRate
    findings: list[FindingItem]
