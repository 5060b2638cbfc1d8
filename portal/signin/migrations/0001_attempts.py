"""The table in which sign-in attempts are counted, so that `migrate` is the only step."""

from django.core.management import call_command
from django.db import migrations


def create_table(apps, schema_editor):
    call_command("createcachetable", database=schema_editor.connection.alias, verbosity=0)


class Migration(migrations.Migration):
    operations = [migrations.RunPython(create_table, migrations.RunPython.noop)]
