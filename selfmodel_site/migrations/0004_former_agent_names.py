import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('inventory', '0008_admin_actions'),
        ('selfmodel_site', '0003_submissions'),
    ]

    operations = [
        migrations.CreateModel(
            name='FormerAgentName',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField()),
                ('key', models.CharField(max_length=32, unique=True)),
                ('agent', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='former_names', to='inventory.agent')),
            ],
        ),
    ]
