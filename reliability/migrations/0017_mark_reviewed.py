from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def mark_reviewed(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    samples, log = (apps.get_model("reliability", name).objects for name in ("Sample", "LogEntry"))
    samples.filter(voided_in__isnull=False).update(reviewed=True)
    # Release 1 did not link a sample to the log entry that voided it.
    unlinked = log.filter(action__startswith="Voided", voided_samples=None).values("domain")
    samples.filter(domain__in=unlinked, voided=True).update(reviewed=True)


def outdate_assessments(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    apps.get_model("reliability", "StoredAssessment").objects.update(sample_count=0)


class Migration(migrations.Migration):
    dependencies = [("reliability", "0016_amendments")]

    operations = [
        migrations.RunPython(mark_reviewed, migrations.RunPython.noop),
        migrations.RunPython(outdate_assessments, migrations.RunPython.noop),
    ]
