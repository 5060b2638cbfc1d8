#!/usr/bin/env python3
"""The `tenure` command, keeping its data inside this checkout."""

import os
from pathlib import Path

if __name__ == "__main__":
    os.environ.setdefault("TENURE_DIR", str(Path(__file__).resolve().parent / ".data"))

    from portal.cli import main

    main()
