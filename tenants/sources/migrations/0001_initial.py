import django.db.models.deletion
import django.utils.timezone
import tenants.sources.models
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('clusters', '0001_initial'),
        ('namespaces', '0002_initial'),
        ('org', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Connection',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('url', models.CharField(max_length=200)),
                ('group_id', models.BigIntegerField()),
                ('group_path', models.TextField()),
                ('sealed_token', models.TextField()),
                ('sealed_hook_secret', models.TextField()),
                ('roles', models.JSONField(default=tenants.sources.models.default_roles, help_text="By access level's name, a role or null.")),
                ('personal_projects', models.CharField(choices=[('off', "Nobody's"), ('members', 'Those of people who have a role from this group'), ('everyone', "Everyone's")], default='members', max_length=10)),
                ('minutes_between_syncs', models.PositiveIntegerField(default=15)),
                ('rate_limit', models.PositiveIntegerField(default=200, help_text="GitLab's, on members, per minute. 0 is none.")),
                ('enabled', models.BooleanField(default=False, help_text='Until then it is only previewed.')),
                ('due_at', models.DateTimeField(default=django.utils.timezone.now, help_text='Of the next full sync or preview.', null=True)),
                ('hooked_at', models.DateTimeField(help_text='When the last hook came.', null=True)),
                ('cluster', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='clusters.cluster')),
                ('tenant', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='org.tenant')),
            ],
            options={
                'verbose_name': 'GitLab connection',
            },
        ),
        migrations.CreateModel(
            name='Cue',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('group', 'Group'), ('project', 'Project')], max_length=10)),
                ('gitlab_id', models.BigIntegerField()),
                ('due_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('failures', models.PositiveIntegerField(default=0)),
                ('connection', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='cues', to='sources.connection')),
            ],
        ),
        migrations.CreateModel(
            name='Link',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('url', models.CharField(max_length=200)),
                ('kind', models.CharField(choices=[('group', 'Group'), ('project', 'Project')], max_length=10)),
                ('gitlab_id', models.BigIntegerField()),
                ('path', models.TextField()),
                ('is_personal', models.BooleanField(default=False)),
                ('held', models.TextField(blank=True, help_text='Why it has lost its access and waits for a person.')),
                ('held_at', models.DateTimeField(null=True)),
                ('read_at', models.DateTimeField(help_text='When a hook last had it read. An older reading is ignored.', null=True)),
                ('reread', models.BooleanField(db_index=True, default=False, help_text='All below this group must be read again.')),
                ('connection', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='links', to='sources.connection')),
                ('namespace', models.OneToOneField(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='gitlab_link', to='namespaces.namespace')),
                ('tenant', models.OneToOneField(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='gitlab_link', to='org.tenant')),
            ],
            options={
                'verbose_name': 'GitLab link',
            },
        ),
        migrations.CreateModel(
            name='DeployCredential',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('expires_at', models.DateTimeField()),
                ('account', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('issuer', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('link', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='credentials', to='sources.link')),
            ],
        ),
        migrations.CreateModel(
            name='Origin',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('gitlab_user_id', models.BigIntegerField(help_text="Unset for a deploy credential's role.", null=True)),
                ('link', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='origins', to='sources.link')),
                ('membership', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='origin', to='org.membership')),
            ],
        ),
        migrations.CreateModel(
            name='Roster',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_by', models.CharField(max_length=254)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('size', models.PositiveIntegerField()),
                ('rows', models.JSONField()),
                ('tenant', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='org.tenant')),
            ],
            options={
                'verbose_name': 'class list',
            },
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('cause', models.CharField(choices=[('preview', 'Preview'), ('full', 'Full sync'), ('hook', 'Hook')], max_length=10)),
                ('started_at', models.DateTimeField()),
                ('finished_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('error', models.TextField(blank=True, help_text='Set if it failed, in which case it changed nothing.')),
                ('groups', models.PositiveIntegerField(default=0)),
                ('projects', models.PositiveIntegerField(default=0)),
                ('people', models.PositiveIntegerField(default=0)),
                ('change_count', models.PositiveIntegerField(default=0)),
                ('changes', models.JSONField(default=list, help_text='The first of them.')),
                ('problems', models.JSONField(default=list, help_text='What a rule refused. The rest went ahead.')),
                ('connection', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='sources.connection')),
            ],
            options={
                'verbose_name': 'GitLab sync',
            },
        ),
        migrations.CreateModel(
            name='Account',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('url', models.CharField(max_length=400)),
                ('gitlab_id', models.BigIntegerField()),
                ('asked_at', models.DateTimeField(help_text='When GitLab was last asked who this is.', null=True)),
                ('user', models.ForeignKey(help_text='Unset: a bot.', null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'constraints': [models.UniqueConstraint(models.F('url'), models.F('gitlab_id'), name='gitlab_account_once')],
            },
        ),
        migrations.AddConstraint(
            model_name='connection',
            constraint=models.UniqueConstraint(models.F('url'), models.F('group_id'), name='gitlab_group_connected_once'),
        ),
        migrations.AddConstraint(
            model_name='cue',
            constraint=models.UniqueConstraint(models.F('connection'), models.F('kind'), models.F('gitlab_id'), name='gitlab_cue_once'),
        ),
        migrations.AddConstraint(
            model_name='link',
            constraint=models.UniqueConstraint(models.F('url'), models.F('kind'), models.F('gitlab_id'), name='gitlab_object_linked_once'),
        ),
    ]
