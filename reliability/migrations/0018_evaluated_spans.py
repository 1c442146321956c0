from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("reliability", "0017_mark_reviewed")]

    operations = [
        migrations.AddField("sample", "traced_id", models.CharField(max_length=100, null=True)),
        migrations.AddField(
            "spanfacts",
            "alias",
            models.CharField(db_default="", default="", help_text="A digest of its response or session", max_length=32),
        ),
        migrations.AddField(
            "tracedresult",
            "alias",
            models.CharField(db_default="", default="", help_text="Of the span that it seeks", max_length=32),
        ),
        migrations.AlterField(
            "tracedresult",
            "fate",
            models.CharField(
                choices=[
                    ("counted", "Became an outcome"),
                    ("waiting", "Waiting for its span"),
                    ("needs_mark", "A number with no pass mark"),
                    ("bare_label", "A label that says neither pass nor fail"),
                    ("no_result", "The evaluator failed, or gave no result"),
                    ("ignored", "Ignored by a reviewer"),
                    ("no_domain", "No domain: set selfmodel.domain, or domain in metadata"),
                    ("no_verdicts", "Its domain gets no other results, and crashes alone would read 0%"),
                    ("judged", "The same run has counted already"),
                    ("stopped", "Paused or cancelled, which is no failure"),
                    ("refused", "Refused"),
                ],
                max_length=11,
            ),
        ),
        migrations.AddIndex("spanfacts", models.Index(fields=["alias", "agent"], name="span_by_alias")),
    ]
