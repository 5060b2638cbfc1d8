import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Cluster',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=63, unique=True)),
                ('server', models.CharField(max_length=400)),
                ('ca', models.TextField(help_text='PEM.')),
                ('sealed_token', models.TextField()),
                ('platform_namespaces', models.JSONField(default=list, help_text="May reach into tenants' namespaces.")),
                ('oidc_client_id', models.CharField(blank=True, help_text="Set where it trusts the portal's OIDC provider: kubectl's client there.", max_length=200)),
                ('oidc_username_prefix', models.CharField(blank=True, help_text='What it puts before an address.', max_length=100)),
                ('leaving', models.BooleanField(default=False, help_text='It is being detached: nothing more is pushed to it.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('sealed_secret', models.TextField()),
                ('sealed_previous_secret', models.TextField(blank=True)),
                ('secret_made_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('webhooks', models.CharField(choices=[('unproved', 'Not yet proved'), ('enforcing', 'Enforcing'), ('off', 'Switched off')], default='unproved', max_length=20)),
                ('proved', models.CharField(blank=True, help_text='Fingerprint of the webhooks last seen to work.', max_length=64)),
                ('proved_at', models.DateTimeField(help_text='Unset until admission could first have been asked.', null=True)),
                ('limited_kinds', models.JSONField(default=list, help_text='Kinds beyond pods that some quota counts.')),
                ('intercepted_kinds', models.JSONField(default=list, help_text='Those of them that the proved webhooks cover.')),
                ('departures', models.PositiveIntegerField(default=0, help_text='People gone since accounts were last pruned.')),
                ('scarce', models.JSONField(default=list, help_text='Scarce resources that it was seen to have.')),
                ('error', models.TextField(blank=True, help_text='Why the last push failed.')),
                ('failures', models.PositiveIntegerField(default=0)),
                ('retry_at', models.DateTimeField(null=True)),
            ],
        ),
    ]
