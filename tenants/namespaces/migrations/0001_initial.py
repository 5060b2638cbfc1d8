import django.db.models.deletion
import django.utils.timezone
import tenants.namespaces.models
import tenants.org.models
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('clusters', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='OtherNamespace',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=63)),
                ('uid', models.CharField(blank=True, max_length=64)),
                ('was_ours', models.BooleanField(help_text='It has our label but no row, as after restoring an older backup.')),
            ],
        ),
        migrations.CreateModel(
            name='Profile',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, unique=True)),
                ('description', models.TextField(blank=True)),
                ('pod_security', models.CharField(choices=[('privileged', 'Privileged'), ('baseline', 'Baseline'), ('restricted', 'Restricted')], default='baseline', max_length=10)),
                ('network', models.CharField(choices=[('namespace', 'Only pods in the same namespace'), ('tenant', 'Pods in any namespace of the same tenant'), ('own', 'Whatever the tenant’s own policies allow')], default='namespace', max_length=10)),
                ('default_requests', models.JSONField(default=tenants.namespaces.models.standard_requests)),
                ('roles', models.JSONField(default=tenants.namespaces.models.standard_roles, help_text='The ClusterRoles that each role is bound to.')),
                ('daemon_sets', models.BooleanField(default=False)),
                ('labels', models.JSONField(default=dict)),
                ('extra_objects', models.TextField(blank=True, help_text='YAML, as it was typed.')),
            ],
        ),
        migrations.CreateModel(
            name='ProfileGrant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('is_default', models.BooleanField(default=False, help_text='New namespaces in the subtree start with it.')),
            ],
        ),
        migrations.CreateModel(
            name='Refusal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=253)),
                ('name', models.CharField(help_text='Of the latest object.', max_length=253)),
                ('message', models.TextField()),
                ('resource', models.CharField(blank=True, help_text='The first that fell short, as a resource key.', max_length=500)),
                ('short_by', models.BigIntegerField(null=True)),
                ('enforced', models.BooleanField()),
                ('count', models.PositiveBigIntegerField(default=1)),
                ('at', models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name='Namespace',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=63)),
                ('key', models.CharField(default=tenants.org.models.random_key, help_text='The label that proves it is ours.', max_length=16)),
                ('mode', models.CharField(choices=[('enforce', 'Enforce'), ('observe', 'Observe')], default='enforce', max_length=10)),
                ('adopted', models.BooleanField(default=False, help_text='It was there before, so Tenure never makes it.')),
                ('withheld', models.JSONField(default=list, help_text='The guard rails that an adopted one is still without.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('release_asked_at', models.DateTimeField(null=True)),
                ('delete_asked_at', models.DateTimeField(null=True)),
                ('delete_after', models.DateTimeField(help_text='Set while it is closed and can still be restored.', null=True)),
                ('wanted', models.PositiveBigIntegerField(default=1, help_text='Counts the changes that need a push.')),
                ('wanted_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('state', models.CharField(choices=[('pending', 'Pending'), ('ready', 'Ready'), ('failed', 'Failed'), ('deleting', 'Deleting')], default='pending', max_length=10)),
                ('detail', models.TextField(blank=True, help_text="The cluster's own error, or what is being waited for.")),
                ('uid', models.CharField(blank=True, max_length=64)),
                ('labels_before', models.JSONField(help_text="An adopted one's own, put back where ours replaced them.", null=True)),
                ('is_foreign', models.BooleanField(default=False, help_text='The cluster has a namespace of this name, not ours.')),
                ('is_terminating', models.BooleanField(default=False, help_text='The cluster has been told to delete it.')),
                ('pushed', models.PositiveBigIntegerField(default=0)),
                ('pushed_at', models.DateTimeField(null=True)),
                ('applied', models.JSONField(default=dict, help_text='Kind/name: fingerprints of what was sent and what came back.')),
                ('suspect', models.BooleanField(default=False, help_text='`applied` may be wrong, so the next push reads first.')),
                ('failures', models.PositiveIntegerField(default=0)),
                ('retry_at', models.DateTimeField(null=True)),
                ('cluster', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='namespaces', to='clusters.cluster')),
            ],
        ),
    ]
