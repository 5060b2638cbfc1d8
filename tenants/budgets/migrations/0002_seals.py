from django.db import migrations

from tenants.budgets import seals


class Migration(migrations.Migration):
    dependencies = [("budgets", "0001_initial")]

    operations = [migrations.RunPython(lambda *_: seals.put_on(), lambda *_: seals.take_off())]
