"""The gap report that is made when an outcome names a `missing` capability."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime

from inventory.capabilities import capability_key
from inventory.gaps.reporting import append_reports, automatic_gap, withdraw_reports
from inventory.models import Host
from inventory.schemas import ReportedGap
from reliability.models import Domain, Sample
from reliability.schemas import Outcome
from selfmodel_common.shared.text import shorten


def gap_report_of(
    outcome: Outcome | Sample, domain: Domain, host: Host, at: datetime, *, is_withheld: bool
) -> ReportedGap:
    """Build the report. Its reason reaches the prompt, so the failure's text is used only if it needs no approval."""
    needs_approval = is_withheld or domain.agent.approved_only
    why = shorten(("" if needs_approval else outcome.failure_pattern) or f"needed for {domain.name}", 2000)
    return automatic_gap(host=host.name, need=outcome.missing, why=why, occurred_at=at)


def void_gap_reports(sample_ids: Collection[int], domains: Mapping[int, Domain], *, voided: bool) -> None:
    """Withdraw the gap reports of the samples that count, or make the reports again. Call it inside `writing`."""
    batches: dict[tuple[Host, str, datetime, str], list[ReportedGap]] = defaultdict(list)
    for sample in Sample.objects.filter(pk__in=sample_ids).select_related("host"):
        if not sample.voided and (host := sample.host):
            domain, is_withheld = domains[sample.domain_id], sample.held or sample.captured
            report = gap_report_of(sample, domain, host, sample.occurred_at, is_withheld=is_withheld)
            batches[host, capability_key(sample.missing), sample.received_at, sample.reporter].append(report)
    for (host, key, received_at, reporter), reports in batches.items():
        if voided:
            withdraw_reports(host=host, key=key, reports=reports, received_at=received_at)
        else:
            append_reports(host=host, key=key, reports=reports, reporter=reporter, now=received_at)
