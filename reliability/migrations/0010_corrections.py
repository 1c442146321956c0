import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0009_host_deletion"),
        ("reliability", "0009_domain_page"),
    ]

    operations = [
        migrations.CreateModel(
            name="Correction",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("void", "Void"),
                            ("restore", "Restore"),
                            ("merge", "Merge"),
                            ("merge_lessons", "Merge Lessons"),
                            ("delete_domains", "Delete Domains"),
                            ("delete_host", "Delete Host"),
                            ("delete_agent", "Delete Agent"),
                        ],
                        max_length=14,
                    ),
                ),
                ("agent_id", models.BigIntegerField()),
                (
                    "subject_id",
                    models.BigIntegerField(help_text="A voiding's log entry, or the lesson, host or agent", null=True),
                ),
                ("title", models.TextField(help_text="Such as “Voiding 40 samples”")),
                (
                    "packed_ids",
                    models.BinaryField(default=b"", help_text="The samples to void or restore, in that order"),
                ),
                ("total", models.PositiveBigIntegerField(default=0, help_text="The samples to deal with")),
                ("progress", models.PositiveBigIntegerField(default=0, help_text="How many of them are dealt with")),
                (
                    "changed",
                    models.PositiveBigIntegerField(default=0, help_text="How many of those were voided or restored"),
                ),
                (
                    "leased_until",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Until when other processes leave it alone"
                    ),
                ),
                ("ended_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="domain",
            name="merging_into",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="absorbed", to="reliability.domain"
            ),
        ),
        migrations.AddField(
            model_name="lesson",
            name="merging_into",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="absorbed",
                to="reliability.lesson",
            ),
        ),
        migrations.AddField(
            model_name="sample",
            name="former_host_key",
            field=models.CharField(max_length=32, null=True),
        ),
        migrations.AddIndex(
            model_name="lesson",
            index=models.Index(condition=models.Q(("trial__isnull", False)), fields=["trial"], name="lesson_by_trial"),
        ),
        migrations.AddIndex(
            model_name="lesson",
            index=models.Index(
                condition=models.Q(("merging_into__isnull", False)), fields=["merging_into"], name="lesson_by_successor"
            ),
        ),
        migrations.AddIndex(
            model_name="lesson",
            index=models.Index(
                condition=models.Q(("merging_into__isnull", False)),
                fields=["domain", "merging_into"],
                name="lesson_emptying",
            ),
        ),
        migrations.AddIndex(
            model_name="sample",
            index=models.Index(
                condition=models.Q(("snapshot__isnull", False)), fields=["snapshot"], name="sample_by_snapshot"
            ),
        ),
        migrations.AddField(
            model_name="domain",
            name="correction",
            field=models.ForeignKey(
                help_text="The one that is under way",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="domains",
                to="reliability.correction",
            ),
        ),
    ]
