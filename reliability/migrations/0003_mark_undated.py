from django.apps.registry import Apps
from django.db import migrations
from django.db.models import F, Q


def mark(apps: Apps, schema_editor: object) -> None:
    """Release 1 gave an imported row with no time, or one in the future, the time of its arrival."""
    imported = apps.get_model("reliability", "Sample").objects.filter(
        Q(reporter="import") | Q(reporter__startswith="import by ")
    )
    imported.filter(occurred_at=F("received_at")).update(undated=True)


class Migration(migrations.Migration):
    dependencies = [("reliability", "0002_other_tools")]
    operations = [migrations.RunPython(mark, migrations.RunPython.noop)]
