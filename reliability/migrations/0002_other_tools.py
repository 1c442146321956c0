from typing import Any

import django.db.models.deletion
from django.db import migrations, models


class AddFieldInPlace(migrations.AddField):
    """For a column with a default, Django would copy SQLite's whole table. Both databases can add it at once."""

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        kind, default = ("boolean", "false") if isinstance(self.field, models.BooleanField) else ("text", "''")
        column = f"{self.name} {kind} NOT NULL DEFAULT {default}"
        schema_editor.execute(f"ALTER TABLE {app_label}_{self.model_name} ADD COLUMN {column}")


class Migration(migrations.Migration):

    dependencies = [
        ('inventory', '0004_trace_url'),
        ('reliability', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='SpanFacts',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('trace_id', models.CharField(max_length=32)),
                ('span_id', models.CharField(max_length=16)),
                ('parent_id', models.CharField(max_length=16)),
                ('is_model_call', models.BooleanField()),
                ('facts', models.JSONField()),
                ('received_at', models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name='TracedResult',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('external_id', models.TextField(help_text='The id of its sample')),
                ('trace_id', models.CharField(max_length=32)),
                ('span_id', models.CharField(max_length=16)),
                ('kind', models.CharField(choices=[('evaluation', 'Evaluation'), ('span', 'Spans with selfmodel.success'), ('crash', 'Agent spans that ended in error')], max_length=10)),
                ('name', models.TextField(help_text="An evaluation's")),
                ('label', models.TextField()),
                ('score', models.FloatField(null=True)),
                ('facts', models.JSONField(help_text='The fields of its outcome, for as long as it may still become one')),
                ('reporter', models.TextField()),
                ('occurred_at', models.DateTimeField()),
                ('received_at', models.DateTimeField(db_index=True)),
                ('fate', models.CharField(choices=[('counted', 'Became an outcome'), ('waiting', 'Waiting for its span'), ('needs_mark', 'A number with no pass mark'), ('bare_label', 'A label that says neither pass nor fail'), ('no_result', 'The evaluator failed, or gave no result'), ('ignored', 'Ignored by a reviewer'), ('no_domain', 'No domain: set selfmodel.domain, or domain in metadata'), ('no_verdicts', 'Its domain gets no verdicts, and crashes alone would read 0%'), ('judged', 'The same run has counted already'), ('refused', 'Refused')], max_length=11)),
                ('problem', models.TextField()),
                ('due_at', models.DateTimeField(help_text='When its fate is to be decided again', null=True)),
            ],
        ),
        migrations.AddField(
            model_name='lesson',
            name='held',
            field=models.BooleanField(default=False, help_text='From an eval tool, and not yet approved for the prompt'),
        ),
        AddFieldInPlace(
            model_name='sample',
            name='held',
            field=models.BooleanField(default=False, help_text='It came from an eval tool, so its lesson needs approval'),
        ),
        AddFieldInPlace(
            model_name='sample',
            name='label_lines',
            field=models.TextField(default=''),
        ),
        AddFieldInPlace(
            model_name='sample',
            name='task',
            field=models.TextField(default=''),
        ),
        AddFieldInPlace(
            model_name='sample',
            name='undated',
            field=models.BooleanField(default=False, help_text="Its time is an import's or a run's, and not its own"),
        ),
        AddFieldInPlace(
            model_name='sample',
            name='url',
            field=models.TextField(default=''),
        ),
        migrations.CreateModel(
            name='EvaluationRule',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField()),
                ('pass_mark', models.FloatField(null=True)),
                ('lower_is_better', models.BooleanField(default=False)),
                ('ignored', models.BooleanField(default=False)),
                ('set_by', models.TextField()),
                ('applied_up_to', models.BigIntegerField(help_text='The last kept result decided by it. Null when all are', null=True)),
                ('agent', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='evaluation_rules', to='inventory.agent')),
            ],
        ),
        migrations.CreateModel(
            name='Import',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('agent_name', models.TextField()),
                ('file_name', models.TextField()),
                ('reporter', models.TextField()),
                ('options', models.JSONField()),
                ('has_file', models.BooleanField(default=False, help_text='Whether the whole file is among its pieces')),
                ('confirmed', models.BooleanField(help_text='Whether to go on from reading to storing')),
                ('dry_run', models.BooleanField(default=False, help_text='A preview that nobody will confirm')),
                ('state', models.CharField(choices=[('reading', 'Reading'), ('preview', 'Preview'), ('storing', 'Storing'), ('done', 'Done'), ('undoing', 'Undoing'), ('undone', 'Undone'), ('failed', 'Failed')], db_index=True, max_length=7)),
                ('created_at', models.DateTimeField()),
                ('preview', models.JSONField(null=True)),
                ('problem', models.TextField(default='')),
                ('problem_field', models.TextField(default='', help_text='The option that would settle the problem')),
                ('total', models.PositiveBigIntegerField(default=0, help_text='The rows to store, or to take back')),
                ('progress', models.PositiveBigIntegerField(default=0, help_text='How many of them are dealt with')),
                ('recorded', models.PositiveBigIntegerField(default=0)),
                ('undone_by', models.TextField(default='')),
                ('worker', models.TextField(default='', help_text='Who is at work on it, until `leased_until`')),
                ('leased_until', models.DateTimeField(null=True)),
                ('readings', models.PositiveSmallIntegerField(default=0, help_text='How many have begun and not ended')),
                ('agent', models.ForeignKey(help_text='Null until it exists', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='imports', to='inventory.agent')),
            ],
        ),
        migrations.AddField(
            model_name='sample',
            name='imported_in',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='samples', to='reliability.import'),
        ),
        migrations.CreateModel(
            name='ImportPiece',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('is_rows', models.BooleanField()),
                ('start', models.PositiveBigIntegerField(help_text='The number of its first byte or row')),
                ('data', models.BinaryField()),
                ('of', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='pieces', to='reliability.import')),
            ],
        ),
        migrations.CreateModel(
            name='OtlpExport',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(max_length=32)),
                ('received_at', models.DateTimeField(db_index=True)),
                ('spans', models.PositiveIntegerField()),
                ('logs', models.PositiveIntegerField()),
                ('rejected', models.PositiveIntegerField()),
                ('problem', models.TextField(help_text='What was wrong with it, or with the first records rejected')),
                ('agent', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='otlp_exports', to='inventory.agent')),
            ],
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField()),
                ('key', models.CharField(max_length=32)),
                ('at', models.DateTimeField(help_text='The time of the first sample that arrived')),
                ('agent', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='inventory.agent')),
            ],
        ),
        migrations.AddField(
            model_name='sample',
            name='run',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='samples', to='reliability.run'),
        ),
        migrations.AddIndex(
            model_name='sample',
            index=models.Index(condition=models.Q(('run__isnull', False)), fields=['run', 'voided', 'success'], name='sample_by_run'),
        ),
        migrations.AddIndex(
            model_name='sample',
            index=models.Index(condition=models.Q(('imported_in__isnull', False)), fields=['imported_in', 'id'], name='sample_by_import'),
        ),
        migrations.AddField(
            model_name='spanfacts',
            name='agent',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='inventory.agent'),
        ),
        migrations.AddField(
            model_name='tracedresult',
            name='agent',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='traced_results', to='inventory.agent'),
        ),
        migrations.AddConstraint(
            model_name='evaluationrule',
            constraint=models.UniqueConstraint(fields=('agent', 'name'), name='one_rule_per_evaluation'),
        ),
        migrations.AddConstraint(
            model_name='importpiece',
            constraint=models.UniqueConstraint(fields=('of', 'is_rows', 'start'), name='one_piece_per_place'),
        ),
        migrations.AddConstraint(
            model_name='otlpexport',
            constraint=models.UniqueConstraint(fields=('agent', 'digest'), name='one_export_per_body'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(fields=('agent', 'key'), name='one_run_per_name'),
        ),
        migrations.AddConstraint(
            model_name='spanfacts',
            constraint=models.UniqueConstraint(fields=('agent', 'trace_id', 'span_id'), name='facts_once_per_span'),
        ),
        migrations.AddIndex(
            model_name='tracedresult',
            index=models.Index(fields=['agent', 'trace_id'], name='result_by_trace'),
        ),
        migrations.AddIndex(
            model_name='tracedresult',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['agent', 'due_at'], name='result_by_due_time'),
        ),
        migrations.AddConstraint(
            model_name='tracedresult',
            constraint=models.UniqueConstraint(fields=('agent', 'external_id'), name='one_result_per_id'),
        ),
    ]
