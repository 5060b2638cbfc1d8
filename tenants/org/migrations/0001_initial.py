import django.core.serializers.json
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
import tenants.org.models
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('namespaces', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='User',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('password', models.CharField(max_length=128, verbose_name='password')),
                ('last_login', models.DateTimeField(blank=True, null=True, verbose_name='last login')),
                ('email', models.EmailField(help_text='In lower case.', max_length=254, unique=True)),
                ('name', models.CharField(blank=True, max_length=200)),
                ('key', models.CharField(default=tenants.org.models.random_key, editable=False, max_length=16, unique=True)),
                ('is_operator', models.BooleanField(default=False)),
                ('is_active', models.BooleanField(default=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='GroupMapping',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('group', models.CharField(max_length=200)),
                ('role', models.CharField(choices=[('viewer', 'Viewer'), ('member', 'Member'), ('admin', 'Admin'), ('quota-admin', 'Quota admin'), ('finance', 'Finance')], max_length=20)),
            ],
        ),
        migrations.CreateModel(
            name='Push',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('namespaces_under', models.BigIntegerField(help_text='A tenant whose namespaces are all affected.', null=True)),
                ('only', models.BigIntegerField(null=True, help_text="The one tenant that changed. Unset: anything may have.")),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='Tenant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('slug', models.CharField(help_text='Its name inside clusters. Made once.', max_length=63, unique=True)),
                ('path', models.CharField(db_index=True, help_text='Ids from the root down to it: /1/5/9/.', max_length=400)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('parent', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='children', to='org.tenant')),
                ('personal_for', models.OneToOneField(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='personal_tenant', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Membership',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.CharField(choices=[('viewer', 'Viewer'), ('member', 'Member'), ('admin', 'Admin'), ('quota-admin', 'Quota admin'), ('finance', 'Finance')], max_length=20)),
                ('ends_at', models.DateTimeField(db_index=True, null=True)),
                ('warned_of', models.DateTimeField(help_text='The end that its holder has been warned of.', null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('mapping', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to='org.groupmapping')),
                ('namespace', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to='namespaces.namespace')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to=settings.AUTH_USER_MODEL)),
                ('tenant', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to='org.tenant')),
            ],
        ),
        migrations.CreateModel(
            name='Installation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('personal_parent', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='org.tenant')),
            ],
        ),
        migrations.AddField(
            model_name='groupmapping',
            name='tenant',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='group_mappings', to='org.tenant'),
        ),
        migrations.CreateModel(
            name='AuditEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('actor', models.CharField(help_text="An e-mail address, or 'Tenure'.", max_length=254)),
                ('action', models.CharField(max_length=60)),
                ('subject', models.CharField(max_length=400)),
                ('old', models.JSONField(encoder=django.core.serializers.json.DjangoJSONEncoder, null=True)),
                ('new', models.JSONField(encoder=django.core.serializers.json.DjangoJSONEncoder, null=True)),
                ('tenant', models.ForeignKey(help_text='Unset: for operators only.', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='org.tenant')),
            ],
        ),
        migrations.CreateModel(
            name='Token',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('digest', models.CharField(max_length=64, unique=True)),
                ('read_only', models.BooleanField(default=False)),
                ('renews_cluster', models.CharField(blank=True, help_text="Set in a kubeconfig's token, which can only renew access to that cluster.", max_length=63)),
                ('expires_at', models.DateTimeField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('subtree', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='org.tenant')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tokens', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Notification',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('event', models.CharField(help_text='Names what happened, so that nobody is told twice.', max_length=200)),
                ('title', models.CharField(max_length=400)),
                ('body', models.TextField(blank=True)),
                ('link', models.CharField(help_text='A path in the dashboard.', max_length=200)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('read_at', models.DateTimeField(null=True)),
                ('mail_due_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now, help_text='Unset once sent.', null=True)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='notifications', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'constraints': [models.UniqueConstraint(models.F('user'), models.F('event'), name='notified_once')],
            },
        ),
        migrations.AddIndex(
            model_name='user',
            index=models.Index(condition=models.Q(('is_operator', True)), fields=['email'], name='operators'),
        ),
        migrations.AddIndex(
            model_name='tenant',
            index=models.Index(django.db.models.functions.text.Length('path'), models.F('name'), name='tenant_from_the_top'),
        ),
        migrations.AddConstraint(
            model_name='tenant',
            constraint=models.UniqueConstraint(models.F('parent'), django.db.models.functions.text.Lower('name'), name='tenant_name_among_siblings'),
        ),
        migrations.AddConstraint(
            model_name='groupmapping',
            constraint=models.UniqueConstraint(models.F('group'), models.F('tenant'), models.F('role'), name='group_mapping_once'),
        ),
    ]
