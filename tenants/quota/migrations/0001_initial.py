import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('clusters', '0001_initial'),
        ('namespaces', '0001_initial'),
        ('org', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='QuotaRequest',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('priority_class', models.CharField(blank=True, max_length=253)),
                ('quota', models.JSONField(help_text='The new totals, by resource and then `limit` or `guarantee`, as integers.')),
                ('until', models.DateTimeField(help_text='Set for a boost, which lapses by itself.', null=True)),
                ('reason', models.TextField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('state', models.CharField(choices=[('open', 'Open'), ('approved', 'Approved'), ('denied', 'Denied'), ('withdrawn', 'Withdrawn')], db_index=True, default='open', max_length=20)),
                ('passed', models.JSONField(default=list, help_text='Each passing up: `tenant` (an id), `by`, `note`.')),
                ('granted', models.JSONField(help_text='Like `quota`.', null=True)),
                ('answer', models.TextField(blank=True)),
                ('decided_at', models.DateTimeField(null=True)),
                ('warned', models.BooleanField(default=False, help_text='The requester has been told that the boost ends soon.')),
                ('cluster', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='clusters.cluster')),
                ('decided_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('requester', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('tenant', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='requests', to='org.tenant')),
            ],
        ),
        migrations.CreateModel(
            name='Allocation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('resource', models.CharField(max_length=200)),
                ('priority_class', models.CharField(blank=True, max_length=253)),
                ('source', models.CharField(choices=[('delegated', 'Delegated'), ('boost', 'Boost'), ('node', 'Owned node'), ('lease-in', 'Leased in'), ('lease-out', 'Leased out'), ('held-below', 'Nodes held by sub-tenants')], default='delegated', max_length=20)),
                ('limit', models.BigIntegerField(null=True)),
                ('guarantee', models.BigIntegerField(default=0)),
                ('starts_at', models.DateTimeField(null=True)),
                ('ends_at', models.DateTimeField(db_index=True, null=True)),
                ('note', models.CharField(blank=True, help_text='Shown to everyone at or below the tenant.', max_length=200)),
                ('cluster', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='clusters.cluster')),
                ('tenant', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='allocations', to='org.tenant')),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('priority_class', ''), ('resource__in', ['cpu', 'memory', 'nvidia.com/gpu', 'pods', 'requests.storage', 'services.loadbalancers']), _negated=True), fields=['cluster'], name='allocation_unusual')],
                'constraints': [models.UniqueConstraint(condition=models.Q(('source', 'delegated')), fields=('tenant', 'cluster', 'resource', 'priority_class'), name='delegated_once')],
            },
        ),
        migrations.CreateModel(
            name='ChildDefault',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('resource', models.CharField(max_length=200)),
                ('limit', models.BigIntegerField(null=True)),
                ('guarantee', models.BigIntegerField(default=0)),
                ('cluster', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='clusters.cluster')),
                ('tenant', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='child_defaults', to='org.tenant')),
            ],
            options={
                'constraints': [models.UniqueConstraint(models.F('tenant'), models.F('cluster'), models.F('resource'), name='child_default_once')],
            },
        ),
        migrations.CreateModel(
            name='NamespaceSample',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField()),
                ('used', models.JSONField()),
                ('cluster', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='clusters.cluster')),
                ('namespace', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='namespaces.namespace')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('namespace', 'cluster', 'at'), name='namespace_sampled_once')],
            },
        ),
        migrations.CreateModel(
            name='UsageSample',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField()),
                ('used', models.JSONField()),
                ('cluster', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='clusters.cluster')),
                ('tenant', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='org.tenant')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('tenant', 'cluster', 'at'), name='sampled_once')],
            },
        ),
    ]
