from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import F


def mark_runs_good(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Each run was compared with the one before it, so a suite's latest run is its level."""
    apps.get_model("reliability", "Run").objects.update(standing="good", level=F("pk"))


class Migration(migrations.Migration):
    dependencies = [("reliability", "0019_runs_with_a_memory")]

    operations = [migrations.RunPython(mark_runs_good, migrations.RunPython.noop)]
