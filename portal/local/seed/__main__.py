"""Reads the demo's brief from a file, and leaves there what `demo.json` needs."""

import json
import sys
from pathlib import Path

import django

django.setup()

from portal.local.seed.connect import prepare  # noqa: E402 (models can be imported only now)
from tenants.org.secret_files import write_private  # noqa: E402

handover = Path(sys.argv[1])
write_private(handover, json.dumps(prepare(**json.loads(handover.read_text()))))
