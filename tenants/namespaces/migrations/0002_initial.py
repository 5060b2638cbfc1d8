import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('clusters', '0001_initial'),
        ('namespaces', '0001_initial'),
        ('org', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='namespace',
            name='tenant',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='namespaces', to='org.tenant'),
        ),
        migrations.AddField(
            model_name='othernamespace',
            name='cluster',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='other_namespaces', to='clusters.cluster'),
        ),
        migrations.AddField(
            model_name='profile',
            name='cluster',
            field=models.ForeignKey(help_text='Unset: all.', null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='clusters.cluster'),
        ),
        migrations.AddField(
            model_name='namespace',
            name='profile',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='namespaces', to='namespaces.profile'),
        ),
        migrations.AddField(
            model_name='profilegrant',
            name='profile',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='grants', to='namespaces.profile'),
        ),
        migrations.AddField(
            model_name='profilegrant',
            name='tenant',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='org.tenant'),
        ),
        migrations.AddField(
            model_name='refusal',
            name='level',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='org.tenant'),
        ),
        migrations.AddField(
            model_name='refusal',
            name='namespace',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='refusals', to='namespaces.namespace'),
        ),
        migrations.AddConstraint(
            model_name='othernamespace',
            constraint=models.UniqueConstraint(models.F('cluster'), models.F('name'), name='other_namespace_once'),
        ),
        migrations.AddIndex(
            model_name='namespace',
            index=models.Index(condition=models.Q(('pushed__lt', models.F('wanted'))), fields=['cluster'], name='namespace_behind'),
        ),
        migrations.AddIndex(
            model_name='namespace',
            index=models.Index(fields=['name', 'id'], name='namespace_by_name'),
        ),
        migrations.AddIndex(
            model_name='namespace',
            index=models.Index(condition=models.Q(('mode', 'observe')), fields=['tenant'], name='namespace_observed'),
        ),
        migrations.AddConstraint(
            model_name='namespace',
            constraint=models.UniqueConstraint(models.F('cluster'), models.F('name'), name='namespace_name_in_cluster'),
        ),
        migrations.AddConstraint(
            model_name='profilegrant',
            constraint=models.UniqueConstraint(models.F('profile'), models.F('tenant'), name='profile_granted_once'),
        ),
    ]
