"""`./run demo`, from the command to demo.json."""

import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.rig import figures
from portal.local.processes import SOURCE
from portal.local.site import eventually


def run() -> None:
    rows = []
    with tempfile.TemporaryDirectory(prefix="tenure-bench-") as directory:
        ready = Path(directory) / "demo.json"
        for start in ("first", "second", "third"):
            ready.unlink(missing_ok=True)
            began = time.perf_counter()
            with subprocess.Popen([SOURCE / "run", "demo", "--dir", directory], stdout=subprocess.DEVNULL) as demo:
                try:
                    eventually(ready.exists, 300)
                    rows.append([start, f"{time.perf_counter() - began:.1f} s"])
                finally:
                    demo.terminate()
    figures.show(
        "The demo with its sample university; programs and packages already fetched", ["Start", "Ready in"], rows
    )
