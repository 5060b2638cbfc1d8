import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('clusters', '0001_initial'),
        ('namespaces', '0002_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Extender',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('sealed_secret', models.TextField()),
                ('cluster', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='clusters.cluster')),
            ],
        ),
        migrations.CreateModel(
            name='Fairness',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('wanted', models.PositiveBigIntegerField(default=1, help_text='Counts the changes that may need a push.')),
                ('pushed', models.PositiveBigIntegerField(default=0)),
                ('digest', models.CharField(blank=True, help_text='Of what was pushed. Unset: read the cluster again.', max_length=64)),
                ('error', models.TextField(blank=True, help_text='Why the last push failed.')),
                ('failures', models.PositiveIntegerField(default=0)),
                ('retry_at', models.DateTimeField(null=True)),
                ('enabled', models.BooleanField(default=False)),
                ('shares', models.PositiveIntegerField(default=20, help_text="Tenants' shares of the API server's concurrency.")),
                ('cluster', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='clusters.cluster')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Queue',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('parent', models.TextField(blank=True, help_text="The path of its tenant's queue in YuniKorn.")),
                ('uid', models.CharField(blank=True, help_text="Of the namespace that Kueue's LocalQueue was put in.", max_length=64)),
                ('awaits', models.PositiveBigIntegerField(help_text='The push of the namespace that will point it there.', null=True)),
                ('namespace', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='namespaces.namespace')),
            ],
        ),
        migrations.CreateModel(
            name='Queueing',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('wanted', models.PositiveBigIntegerField(default=1, help_text='Counts the changes that may need a push.')),
                ('pushed', models.PositiveBigIntegerField(default=0)),
                ('digest', models.CharField(blank=True, help_text='Of what was pushed. Unset: read the cluster again.', max_length=64)),
                ('error', models.TextField(blank=True, help_text='Why the last push failed.')),
                ('failures', models.PositiveIntegerField(default=0)),
                ('retry_at', models.DateTimeField(null=True)),
                ('scheduler', models.CharField(blank=True, choices=[('', 'None'), ('yunikorn', 'YuniKorn'), ('kueue', 'Kueue')], max_length=10)),
                ('yunikorn_namespace', models.CharField(default='yunikorn', max_length=63)),
                ('yunikorn_policy_group', models.CharField(default='queues', max_length=63)),
                ('yunikorn_url', models.CharField(blank=True, help_text='Of its REST API.', max_length=400)),
                ('holder', models.CharField(blank=True, choices=[('', 'None'), ('yunikorn', 'YuniKorn'), ('kueue', 'Kueue')], help_text='May hold queues of ours.', max_length=10)),
                ('steering_since', models.DateTimeField(help_text="Set while new pods are sent to the holder's queues.", null=True)),
                ('counted', models.BooleanField(default=False, help_text='Steering is proved, and `outside` has been counted since.')),
                ('outside', models.JSONField(default=dict, help_text='By namespace: pods that are not in its queue.')),
                ('kept', models.TextField(blank=True, help_text="YuniKorn's document as last read, without Tenure's queues.")),
                ('waiting_for', models.TextField(blank=True, help_text="What holds up the removal of the holder's queues.")),
                ('cluster', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='clusters.cluster')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='WriteLimited',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('tenants', models.JSONField(default=list)),
                ('cluster', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='clusters.cluster')),
            ],
        ),
    ]
