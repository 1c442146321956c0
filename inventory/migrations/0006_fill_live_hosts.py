from datetime import timedelta
from itertools import islice

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import F, OuterRef, Subquery


def fill(apps: Apps, schema_editor: object) -> None:
    """A host that never surveyed has no known start, so it is not taken for short-lived."""
    Host, Survey = (apps.get_model("inventory", name) for name in ("Host", "Survey"))
    Gap, GapClosing = (apps.get_model("inventory", name) for name in ("Gap", "GapClosing"))
    first_survey = Survey.objects.filter(host=OuterRef("pk")).order_by("first_at").values("first_at")[:1]
    Host.objects.update(new_since=Subquery(first_survey))
    Host.objects.filter(new_since__lte=F("last_seen") - timedelta(hours=2)).update(new_since=None)
    closed = Gap.objects.exclude(closed_at=None).exclude(closed_by="a voiding")
    rows = closed.values_list("id", "closed_at", "closed_by").iterator()
    while some := list(islice(rows, 300)):
        GapClosing.objects.bulk_create(GapClosing(gap_id=pk, at=at, by=by) for pk, at, by in some)


class Migration(migrations.Migration):
    dependencies = [("inventory", "0005_live_hosts")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
