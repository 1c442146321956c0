from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import OuterRef, Q, Subquery


def fill_agents(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    trials, domains = (apps.get_model("reliability", name) for name in ("Trial", "Domain"))
    trials.objects.update(agent=Subquery(domains.objects.filter(pk=OuterRef("domain")).values("agent")))
    # PostgreSQL cannot alter a table with checks pending.
    schema_editor.connection.check_constraints([trials._meta.db_table])


class Migration(migrations.Migration):
    dependencies = [("inventory", "0009_host_deletion"), ("reliability", "0014_mistakes_of_a_review")]

    operations = [
        migrations.AddField(
            "trial", "agent", models.ForeignKey("inventory.agent", models.PROTECT, null=True, related_name="trials")
        ),
        migrations.RunPython(fill_agents, migrations.RunPython.noop),
        migrations.AlterField(
            "trial", "agent", models.ForeignKey("inventory.agent", models.PROTECT, related_name="trials")
        ),
        migrations.AlterField(
            "trial", "domain", models.ForeignKey("reliability.domain", models.CASCADE, null=True, related_name="trials")
        ),
        migrations.AddField(
            "trial",
            "project",
            models.TextField(default="", help_text="If it has no domain. Blank is the work that names no project"),
        ),
        migrations.AddField(
            "trial",
            "in_force",
            models.BooleanField(default=False, help_text="It withholds a project's mistakes: it runs, or they hurt"),
        ),
        migrations.AddConstraint(
            "trial",
            models.UniqueConstraint(fields=["agent", "project"], condition=Q(in_force=True), name="one_trial_in_force"),
        ),
        migrations.AddIndex(
            "lesson",
            models.Index(fields=["domain"], condition=Q(unconfirmed=False) & ~Q(mistake=""), name="mistake_to_tell"),
        ),
        migrations.AddIndex(
            "mistake",
            models.Index(
                fields=["agent", "project", "occurred_at", "sample", "lesson", "session"],
                condition=Q(voided=False),
                name="mistake_by_time",
            ),
        ),
    ]
