from __future__ import annotations

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import Exists, Model, OuterRef, QuerySet

SECTIONS = {"skills": "skill", "tools": "tool", "nodes": "node", "binaries": "binary"}


def fill(apps: Apps, schema_editor: object) -> None:
    """Release 1 stored an empty section and one that was never sent alike, so both count as not known."""
    Item, Survey = (apps.get_model("inventory", name) for name in ("Item", "Survey"))
    Item.objects.filter(snapshot__parent=None, renewed=True).update(first_look=True)
    groups: list[tuple[list[str], QuerySet[Model]]] = [([], Survey.objects.all())]
    for section, kind in SECTIONS.items():
        listed = Exists(Item.objects.filter(snapshot=OuterRef("snapshot"), kind=kind))
        with_items = [(partial, surveys.filter(listed)) for partial, surveys in groups]
        groups = with_items + [([*partial, section], surveys.exclude(listed)) for partial, surveys in groups]
    for partial, surveys in groups:
        surveys.update(partial=partial)


class Migration(migrations.Migration):
    dependencies = [("inventory", "0002_coverage")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
