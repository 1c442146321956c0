"""Fill in the projects of stored samples, and keep captured texts out of prompts until three sessions report them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import Count, Exists, OuterRef, Q

from reliability.lessons.captured_text import captured_key, looks_captured
from selfmodel_common.shared.mistakes import ENOUGH_SESSIONS, EXAMPLES, common_text, safe_to_tell
from selfmodel_common.shared.text import fold
from selfmodel_common.sql.storing import update_rows

_PROJECT = re.compile(r"\nproject=(.*)", re.IGNORECASE)
_PAGE = 5000

Sessions = dict[int, set[object]]  # By lesson id: some of the sessions that reported it.


def _pages(rows: Any, *fields: str) -> Iterator[list[Any]]:
    after = 0
    while page := list(rows.filter(pk__gt=after).order_by("id").values_list("id", *fields, named=True)[:_PAGE]):
        yield page
        after = page[-1].id


def fill_projects(apps: Apps, schema_editor: object) -> None:
    samples = apps.get_model("reliability", "Sample")
    counts: Counter[int] = Counter()
    for page in _pages(samples.objects.filter(label_lines__icontains="\nproject="), "label_lines", "lesson", "voided"):
        update_rows(samples, ["project"], [(fold(_PROJECT.findall(row.label_lines)[0])[:255], row.id) for row in page])
        counts.update(row.lesson for row in page if row.lesson and not row.voided)
    update_rows(apps.get_model("reliability", "Lesson"), ["project_count"], [(n, pk) for pk, n in counts.items()])


def mark_captured(apps: Apps, schema_editor: object) -> None:
    sessions = _mark_samples(apps)
    groups = defaultdict(list)
    for lesson in _captured_lessons(apps):
        # A lesson about which something was decided stays by itself, so that the decision covers the same texts.
        is_apart = lesson.retired_at or lesson.kept or lesson.trial_id or lesson.shape < 0
        groups[lesson.domain_id, lesson.pk if is_apart else captured_key(lesson.success, lesson.text)].append(lesson)
    for (_, key), lessons in groups.items():
        said = [(session, safe_to_tell(each.text)) for each in lessons for session in sessions[each.pk]]
        lead, common = lessons[0], common_text(_from_enough_sessions(said))
        lead.captured, lead.unconfirmed = True, not common
        if isinstance(key, str):
            lead.text = common or lead.text
            _join(apps, lead, lessons, key)
        lead.save()
    _withhold_gap_reasons(apps)


def _from_enough_sessions(said: list[tuple[object, str]]) -> list[tuple[object, str]]:
    return said[-EXAMPLES:] + list(dict(said).items())[:ENOUGH_SESSIONS]


def _mark_samples(apps: Apps) -> Sessions:
    model, mapped = apps.get_model("reliability", "Sample"), _mapped_columns(apps)
    likely = Q(imported_in__in={pk for pk, _ in mapped}) | Q(external_id__startswith="otel-")
    likely |= Q(external_id__startswith="turn-") | Q(note__contains="Traceback")
    likely |= Q(failure_pattern__contains=" exited ") | Q(failure_pattern__contains=" by signal ")
    fields = ("lesson", "success", "failure_pattern", "strategy", "external_id", "note", "imported_in", "session_id")
    sessions: Sessions = defaultdict(set)
    for page in _pages(model.objects.filter(likely, lesson__isnull=False, held=False), *fields, "voided"):
        captured = [row for row in page if (row.imported_in, row.success) in mapped or _looks_captured(row)]
        model.objects.filter(pk__in=[row.id for row in captured]).update(captured=True)
        for row in captured:
            if not row.voided and len(sessions[row.lesson]) < ENOUGH_SESSIONS:
                sessions[row.lesson].add(row.session_id or row.id)
    return sessions


def _looks_captured(row: Any) -> bool:
    text = row.strategy if row.success else row.failure_pattern
    return looks_captured(text=text, success=row.success, external_id=row.external_id, note=row.note)


def _mapped_columns(apps: Apps) -> set[tuple[int, bool]]:
    """Return (import id, success) for each kind of lesson that an import took from a column of another name."""
    return {
        (pk, success)
        for pk, preview in apps.get_model("reliability", "Import").objects.values_list("id", "preview")
        for success, field in ((False, "failurePattern"), (True, "strategy"))
        if re.sub(r"[\W_]", "", (preview or {}).get("columns", {}).get(field, field)).casefold() != field.casefold()
    }


def _captured_lessons(apps: Apps) -> Any:
    """Return the lessons that only captured texts have reported, and whose text no person has taken up."""
    own = apps.get_model("reliability", "Sample").objects.filter(lesson=OuterRef("pk"), held=False)
    lessons = apps.get_model("reliability", "Lesson").objects.filter(
        Exists(own), ~Exists(own.filter(captured=False)), written=False, approved=False, pinned=False
    )
    # A lesson that has been reworded or merged has several wordings, or none.
    return lessons.filter(absorbed=None).alias(keys=Count("wordings")).filter(keys=1).order_by("id")


def _join(apps: Apps, lead: Any, lessons: list[Any], key: str) -> None:
    """Make the lessons of one shape into the first of them, which the caller saves."""
    samples, wordings, model = (apps.get_model("reliability", name) for name in ("Sample", "Wording", "Lesson"))
    if seen := [each for each in lessons if each.count]:
        lead.first_seen, lead.first_arrival = min((each.first_seen, each.first_arrival) for each in seen)
        lead.last_seen, lead.last_arrival = max((each.last_seen, each.last_arrival) for each in seen)
    lead.count, lead.project_count = sum(each.count for each in seen), sum(each.project_count for each in seen)
    for start in range(1, len(lessons), _PAGE):
        others = [each.pk for each in lessons[start : start + _PAGE]]
        samples.objects.filter(lesson__in=others).update(lesson=lead)
        wordings.objects.filter(lesson__in=others).delete()
        model.objects.filter(pk__in=others).delete()
    wordings.objects.filter(lesson=lead).update(key=key)


def _withhold_gap_reasons(apps: Apps) -> None:
    """Reword the gap reports whose reason is a captured failure, since a gap's reason is told too."""
    failures = apps.get_model("reliability", "Sample").objects.filter(captured=True, success=False).exclude(missing="")
    reports, gaps = (apps.get_model("inventory", name).objects for name in ("GapReport", "Gap"))
    for host_id, text, domain in set(failures.values_list("host", "failure_pattern", "domain__name")):
        quoting = reports.filter(gap__host=host_id, automatic=True, why=text)
        gaps.filter(pk__in=quoting.values("gap"), why=text).update(why=f"needed for {domain}")
        quoting.update(why=f"needed for {domain}")


class Migration(migrations.Migration):
    dependencies = [("reliability", "0012_mistakes")]
    operations = [
        migrations.RunPython(fill_projects, migrations.RunPython.noop),
        migrations.RunPython(mark_captured, migrations.RunPython.noop),
    ]
