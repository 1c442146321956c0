from django.db import migrations, models
from django.db.models import Q


class Migration(migrations.Migration):
    dependencies = [("reliability", "0015_project_trials")]

    operations = [
        migrations.AddField(
            "review",
            "handover",
            models.JSONField(null=True, help_text="What could be handed over. Releases 1 and 2 kept none"),
        ),
        migrations.AddField("sample", "seconds", models.FloatField(null=True)),
        migrations.AddField("sample", "cost", models.FloatField(null=True, help_text="In US dollars")),
        migrations.AddField("sample", "amended_at", models.DateTimeField(null=True)),
        migrations.AddField(
            "sample",
            "overturned_at",
            models.DateTimeField(null=True, help_text="When an amendment made this success a failure"),
        ),
        migrations.AddField(
            "sample",
            "provisional",
            models.BooleanField(null=True, help_text="An amendment made it, and its first report has not come"),
        ),
        migrations.AddField(
            "sample",
            "reviewed",
            models.BooleanField(null=True, help_text="A reviewer has voided or restored it, which no report undoes"),
        ),
        migrations.AddIndex(
            "sample",
            models.Index(
                fields=["agent", "overturned_at"], condition=Q(overturned_at__isnull=False), name="sample_by_overturning"
            ),
        ),
        migrations.CreateModel(
            "Revision",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sample", models.ForeignKey("reliability.sample", models.CASCADE, related_name="history")),
                ("at", models.DateTimeField(help_text="When it was decided, or else when it arrived")),
                ("rank", models.DateTimeField(null=True, help_text="The highest stands. The first report has none")),
                ("reporter", models.TextField()),
                ("by_reviewer", models.BooleanField(default=False)),
                (
                    "imported_in",
                    models.ForeignKey(
                        "reliability.import", models.PROTECT, null=True, db_index=False, related_name="revisions"
                    ),
                ),
                (
                    "erased",
                    models.BooleanField(
                        default=False, help_text="A text was erased from it, so a retry no longer equals it"
                    ),
                ),
                ("success", models.BooleanField()),
                ("voided", models.BooleanField()),
                ("failure_pattern", models.TextField()),
                ("strategy", models.TextField()),
                ("note", models.TextField()),
                ("missing", models.TextField()),
                ("captured", models.BooleanField()),
                ("held", models.BooleanField()),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["imported_in"], condition=Q(imported_in__isnull=False), name="revision_by_import"
                    )
                ]
            },
        ),
    ]
