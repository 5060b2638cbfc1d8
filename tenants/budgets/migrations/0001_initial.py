import django.db.models.deletion
import django.utils.timezone
import tenants.budgets.models
import tenants.budgets.money
from decimal import Decimal
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('org', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Closing',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('month', models.DateField(unique=True)),
                ('actor', models.CharField(max_length=254)),
                ('closed_at', models.DateTimeField(null=True)),
                ('currency', models.CharField(max_length=10)),
                ('time_zone', models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name='Grant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('holder', models.BigIntegerField(db_index=True, help_text="The tenant's id, kept after the tenant is deleted.")),
                ('path', models.CharField(help_text="The tenant's path when the grant was made.", max_length=400)),
                ('name', models.CharField(max_length=100)),
                ('funder', models.CharField(blank=True, max_length=100)),
                ('reference', models.CharField(blank=True, max_length=100)),
                ('starts_on', models.DateField()),
                ('ends_on', models.DateField(help_text='Inclusive.')),
                ('first_ends_on', models.DateField(help_text="Before any extension. Of a tenant's grants, the soonest pays first.")),
                ('hardware_only', models.BooleanField(default=False)),
                ('warn_only', models.BooleanField(default=False, help_text='Running out refuses nothing.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('pays_from', models.BigIntegerField(help_text='Its start, or the end of the months that were closed before it.')),
                ('closed_at', models.DateTimeField(null=True)),
                ('void', models.BooleanField(default=False, help_text='Closed before it paid for anything: it makes no payer.')),
                ('amount', tenants.budgets.money.ExactField(default=Decimal('0.00'), places=2)),
                ('earned', tenants.budgets.money.ExactField(default=Decimal('0.00'), places=2)),
                ('allocated', tenants.budgets.money.ExactField(default=Decimal('0.00'), places=2)),
                ('spent', tenants.budgets.money.ExactField(default=Decimal('0.00'), places=2)),
                ('committed', tenants.budgets.money.ExactField(default=Decimal('0.00'), places=2)),
                ('has_run_out', models.BooleanField(default=False, help_text='It has a pause with no end.')),
                ('warned_at_percent', models.PositiveSmallIntegerField(default=0)),
                ('warn_on', models.DateField(db_index=True, help_text='When its people next hear that it ends.', null=True)),
                ('source', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='allocations', to='budgets.grant')),
                ('tenant', models.ForeignKey(null=True, on_delete=tenants.budgets.models.protect_while_open, related_name='grants', to='org.tenant')),
            ],
            options={
                'verbose_name_plural': 'open grants',
            },
        ),
        migrations.CreateModel(
            name='Entry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('paid_by', models.CharField(blank=True, help_text="The grant's name then, or a fallback account.", max_length=100)),
                ('grant_reference', models.CharField(blank=True, max_length=100)),
                ('path', models.CharField(blank=True, help_text='Of the tenant that it concerns. Unset for use.', max_length=400)),
                ('tenant_name', models.CharField(blank=True, max_length=100)),
                ('kind', models.CharField(choices=[('award', 'Award'), ('amendment', 'Amendment'), ('allocation', 'Sub-allocation'), ('usage', 'Use'), ('purchase', 'Purchase'), ('commitment', 'Commitment'), ('lease', 'Lease'), ('income', 'Lease income'), ('correction', 'Correction')], max_length=20)),
                ('amount', tenants.budgets.money.ExactField(help_text="What it adds to the grant's available funds: a charge is negative.", places=2)),
                ('day', models.DateField(help_text='The day that it counts for.')),
                ('note', models.TextField(blank=True)),
                ('reference', models.CharField(blank=True, max_length=100)),
                ('actor', models.CharField(default='Tenure', max_length=254)),
                ('posted_at', models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ('grant', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='entries', to='budgets.grant')),
            ],
        ),
        migrations.CreateModel(
            name='Meter',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('cluster', models.CharField(max_length=63)),
                ('kind', models.CharField(max_length=30)),
                ('seen_until', models.BigIntegerField(help_text='What is still running is charged up to here, and no further.')),
                ('booked_until', models.BigIntegerField(default=0, help_text="Balances include its places' paces up to here.")),
                ('reader', models.CharField(blank=True, help_text='The one observer that may write.', max_length=16)),
                ('holders', models.JSONField(default=dict, help_text='Who held which node, as last told: it outlives the cluster.')),
            ],
            options={
                'constraints': [models.UniqueConstraint(models.F('cluster'), models.F('kind'), name='meter_once')],
            },
        ),
        migrations.CreateModel(
            name='Gap',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('starts', models.BigIntegerField()),
                ('ends', models.BigIntegerField()),
                ('lost', models.PositiveIntegerField(help_text='Objects that vanished in it. They are charged up to its start.')),
                ('meter', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='gaps', to='budgets.meter')),
            ],
        ),
        migrations.CreateModel(
            name='Pause',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('starts', models.BigIntegerField()),
                ('ends', models.BigIntegerField(default=1099511627776)),
                ('is_lapse', models.BooleanField(default=False, help_text='It had ended, and was extended afterwards.')),
                ('grant', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='pauses', to='budgets.grant')),
            ],
        ),
        migrations.CreateModel(
            name='Place',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('namespace', models.CharField(max_length=63)),
                ('path', models.CharField(max_length=400)),
                ('tenant_name', models.CharField(max_length=100)),
                ('since', models.BigIntegerField(help_text='Nothing was used there before this.')),
                ('redo_from', models.BigIntegerField(db_index=True, null=True)),
                ('charged_until', models.BigIntegerField(db_index=True, help_text='Of its lines, while something runs.', null=True)),
                ('steady_until', models.BigIntegerField(db_index=True, help_text='When the clock ends its pace.', null=True)),
                ('pace', models.JSONField(help_text='How its lines grow meanwhile, if a grant pays for them.', null=True)),
                ('touches', models.BigIntegerField(default=0, help_text='Counts the calls of `redo`.')),
                ('charges', models.BigIntegerField(default=0, help_text='Counts the times that its lines were written.')),
                ('meter', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='places', to='budgets.meter')),
            ],
        ),
        migrations.CreateModel(
            name='Line',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('month', models.DateField(help_text='Of the statement.')),
                ('period', models.DateField(help_text='The month of the use. It is earlier in a correction for late data.')),
                ('cluster', models.CharField(max_length=63)),
                ('namespace', models.CharField(max_length=63)),
                ('path', models.CharField(max_length=400)),
                ('tenant_id', models.BigIntegerField()),
                ('tenant_name', models.CharField(max_length=100)),
                ('resource', models.CharField(max_length=300)),
                ('price', tenants.budgets.money.ExactField(null=True, places=8)),
                ('funding', models.TextField(help_text='All the shares, as text. Rows that agree up to here are rounded as one.')),
                ('position', models.PositiveSmallIntegerField(help_text='Among those shares.')),
                ('treatment', models.CharField(choices=[('grant', 'Charged to a grant'), ('fallback', 'Charged to a fallback account'), ('unfunded', 'Unfunded'), ('unpriced', 'Unpriced'), ('held', 'Free: on held nodes'), ('guest', 'Free: as a guest')], max_length=10)),
                ('paid_by', models.CharField(blank=True, help_text="The grant's name, or the fallback account.", max_length=100)),
                ('grant_reference', models.CharField(blank=True, max_length=100)),
                ('percent', tenants.budgets.money.ExactField(places=2)),
                ('hours', models.FloatField(help_text='Core-, GiB- or device-hours before the split. For showing: `used` is exact.')),
                ('amount', tenants.budgets.money.ExactField(help_text='Unset where there is no rate.', null=True, places=2)),
                ('used', models.TextField(help_text="The quota's units times seconds, for each day of the period, with spaces.")),
                ('daily', models.TextField(help_text='The amount in cents, shared over those days, with spaces.')),
                ('grant', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='lines', to='budgets.grant')),
                ('place', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='budgets.place')),
            ],
        ),
        migrations.CreateModel(
            name='Level',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('tenant_id', models.BigIntegerField()),
                ('place', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='budgets.place')),
            ],
        ),
        migrations.CreateModel(
            name='Rate',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('cluster', models.CharField(max_length=63)),
                ('resource', models.CharField(max_length=200)),
                ('price_per_hour', tenants.budgets.money.ExactField(places=8)),
                ('starts_at', models.DateTimeField()),
            ],
            options={
                'constraints': [models.UniqueConstraint(models.F('cluster'), models.F('resource'), models.F('starts_at'), name='one_rate_at_a_time')],
            },
        ),
        migrations.CreateModel(
            name='Split',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('holder', models.BigIntegerField(help_text="The tenant's id.")),
                ('starts_at', models.DateTimeField()),
                ('shares', models.JSONField(help_text="Pairs of a grant's id and hundredths of a percent. None: one grant at a time.")),
                ('fallback', models.CharField(blank=True, help_text='An account that takes what no grant can.', max_length=100)),
            ],
            options={
                'constraints': [models.UniqueConstraint(models.F('holder'), models.F('starts_at'), name='one_split_at_a_time')],
            },
        ),
        migrations.CreateModel(
            name='Subtotal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('month', models.DateField()),
                ('by', models.CharField(max_length=10)),
                ('key', models.CharField(max_length=400)),
                ('label', models.CharField(max_length=300)),
                ('lines', models.IntegerField()),
                ('priced', models.IntegerField(help_text='How many of those lines have an amount.')),
                ('amount', tenants.budgets.money.ExactField(places=2)),
                ('hours', models.FloatField()),
            ],
            options={
                'indexes': [models.Index(fields=['by', 'month', '-amount', 'label', 'key'], name='budgets_sub_by_cd346f_idx')],
                'constraints': [models.UniqueConstraint(models.F('by'), models.F('month'), models.F('key'), name='subtotal_once')],
            },
        ),
        migrations.CreateModel(
            name='Usage',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('uid', models.CharField(db_index=True, max_length=64)),
                ('name', models.CharField(max_length=253)),
                ('node', models.CharField(blank=True, max_length=253)),
                ('guest', models.BooleanField(default=False)),
                ('size', models.TextField(help_text="As `cpu=500,memory=1024`, in the quota's units.")),
                ('starts', models.BigIntegerField()),
                ('ends', models.BigIntegerField(default=1099511627776)),
                ('final', models.BooleanField(default=False, help_text="The object's end was seen, so nothing can follow.")),
                ('place', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='budgets.place')),
            ],
        ),
        migrations.AddIndex(
            model_name='grant',
            index=models.Index(fields=['-has_run_out', 'ends_on', 'id'], name='budgets_gra_has_run_e5cdf1_idx'),
        ),
        migrations.AddIndex(
            model_name='entry',
            index=models.Index(fields=['grant', 'day'], name='budgets_ent_grant_i_25699e_idx'),
        ),
        migrations.AddIndex(
            model_name='entry',
            index=models.Index(fields=['kind', 'day'], name='budgets_ent_kind_76a742_idx'),
        ),
        migrations.AddIndex(
            model_name='entry',
            index=models.Index(fields=['reference'], name='budgets_ent_referen_4f1b03_idx'),
        ),
        migrations.AddIndex(
            model_name='entry',
            index=models.Index(condition=models.Q(('posted_at', None)), fields=['day'], name='entry_pending'),
        ),
        migrations.AddConstraint(
            model_name='place',
            constraint=models.UniqueConstraint(models.F('meter'), models.F('namespace'), models.F('path'), name='place_once'),
        ),
        migrations.AddIndex(
            model_name='line',
            index=models.Index(fields=['place', 'period'], name='budgets_lin_place_i_fc907a_idx'),
        ),
        migrations.AddIndex(
            model_name='line',
            index=models.Index(fields=['month', 'id'], name='budgets_lin_month_018096_idx'),
        ),
        migrations.AddIndex(
            model_name='line',
            index=models.Index(fields=['month', 'tenant_name', 'namespace'], name='budgets_lin_month_24c462_idx'),
        ),
        migrations.AddIndex(
            model_name='line',
            index=models.Index(fields=['tenant_id', 'month'], name='budgets_lin_tenant__a73ead_idx'),
        ),
        migrations.AddIndex(
            model_name='line',
            index=models.Index(fields=['namespace', 'month'], name='budgets_lin_namespa_93b32d_idx'),
        ),
        migrations.AddIndex(
            model_name='line',
            index=models.Index(fields=['grant', 'month'], name='budgets_lin_grant_i_e29efd_idx'),
        ),
        migrations.AddConstraint(
            model_name='level',
            constraint=models.UniqueConstraint(models.F('tenant_id'), models.F('place'), name='level_once'),
        ),
        migrations.AddIndex(
            model_name='usage',
            index=models.Index(fields=['place', 'ends'], name='budgets_usa_place_i_2dc86c_idx'),
        ),
    ]
