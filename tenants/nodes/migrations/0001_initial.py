import django.db.models.deletion
import django.utils.timezone
import tenants.nodes.models
from decimal import Decimal
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('clusters', '0001_initial'),
        ('org', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Node',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=253)),
                ('present', models.BooleanField(default=True)),
                ('ready', models.BooleanField(default=False)),
                ('cordoned', models.BooleanField(default=False)),
                ('allocatable', models.JSONField(default=dict, help_text="By resource, in the quota's integer units.")),
                ('own_labels', models.JSONField(default=dict)),
                ('own_taints', models.JSONField(default=list)),
                ('asset_tag', models.CharField(blank=True, max_length=100)),
                ('warranty_until', models.DateField(null=True)),
                ('admin_labels', models.JSONField(default=dict, help_text='Without their prefix, admin.tenure.internal/.')),
                ('lend_when_idle', models.BooleanField(default=False)),
                ('offered', models.BooleanField(default=False)),
                ('offer_note', models.CharField(blank=True, max_length=200)),
                ('price_per_hour', models.DecimalField(decimal_places=4, default=Decimal('0'), max_digits=12)),
                ('marks', models.JSONField(default=dict, help_text='The labels that they last gave it.')),
                ('stayers', models.JSONField(default=list, help_text='UIDs of pods that were there before its owner. Null until it is looked at.', null=True)),
                ('error', models.TextField(blank=True)),
                ('changed_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('due_at', models.DateTimeField(db_index=True, help_text='When a worker must next look at it.', null=True)),
                ('cluster', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='nodes', to='clusters.cluster')),
                ('owner', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='nodes', to='org.tenant')),
            ],
        ),
        migrations.CreateModel(
            name='Lease',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('reason', models.TextField(blank=True)),
                ('from_lender', models.BooleanField(default=False, help_text='The owner proposed it, so the borrower answers.')),
                ('names_lender', models.BooleanField(default=False, help_text='The owner offered, proposed or approved it. Asking alone does not reveal an owner.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('starts_at', models.DateTimeField()),
                ('ends_at', models.DateTimeField(help_text='The deadline for giving the nodes back. A recall brings it forward.')),
                ('notice_seconds', models.PositiveIntegerField()),
                ('price_per_hour', models.DecimalField(decimal_places=4, default=Decimal('0'), help_text='For all its nodes together.', max_digits=16)),
                ('decision', models.CharField(choices=[('requested', 'Requested'), ('approved', 'Approved'), ('rejected', 'Rejected'), ('cancelled', 'Cancelled')], db_index=True, default='requested', max_length=10)),
                ('answer', models.TextField(blank=True)),
                ('wanted_until', models.DateTimeField(help_text='An extension that the borrower has asked for.', null=True)),
                ('cut_short_at', models.DateTimeField(help_text='When it was recalled or given back.', null=True)),
                ('reminded_of', models.DateTimeField(help_text='The last start or end that both sides were told of.', null=True)),
                ('started_at', models.DateTimeField(null=True)),
                ('ended_at', models.DateTimeField(null=True)),
                ('borrower', models.ForeignKey(null=True, on_delete=tenants.nodes.models.protect_unfinished, related_name='leases_in', to='org.tenant')),
                ('cluster', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='leases', to='clusters.cluster')),
                ('lender', models.ForeignKey(null=True, on_delete=tenants.nodes.models.protect_unfinished, related_name='leases_out', to='org.tenant')),
                ('requester', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('nodes', models.ManyToManyField(related_name='leases', to='nodes.node')),
            ],
        ),
        migrations.CreateModel(
            name='Holding',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('holder_id', models.BigIntegerField()),
                ('starts_at', models.DateTimeField()),
                ('ends_at', models.DateTimeField(null=True)),
                ('node', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='holdings', to='nodes.node')),
            ],
        ),
        migrations.CreateModel(
            name='NodeDay',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('day', models.DateField()),
                ('owner', models.FloatField(default=0)),
                ('borrower', models.FloatField(default=0)),
                ('guest', models.FloatField(default=0)),
                ('idle', models.FloatField(default=0)),
                ('node', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='days', to='nodes.node')),
            ],
        ),
        migrations.CreateModel(
            name='Steering',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('tops', models.JSONField(default=dict, help_text="The label's value, by tenant id.")),
                ('cluster', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='clusters.cluster')),
            ],
        ),
        migrations.AddConstraint(
            model_name='node',
            constraint=models.UniqueConstraint(models.F('cluster'), models.F('name'), name='node_name_in_cluster'),
        ),
        migrations.AddConstraint(
            model_name='nodeday',
            constraint=models.UniqueConstraint(models.F('node'), models.F('day'), name='node_day_once'),
        ),
    ]
