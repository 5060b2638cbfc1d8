import argparse
import importlib
import os
import pkgutil
import platform
import subprocess
import sys

import benchmarks

names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if not module.ispkg]
names.remove("__main__")
parser = argparse.ArgumentParser(prog="./run bench", description=benchmarks.__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(names)}; default: all")
chosen = parser.parse_args().names or names
if unknown := set(chosen) - set(names):
    parser.error(f"no benchmark is called {min(unknown)}. Choose from {', '.join(names)}.")

if len(chosen) == 1:
    print(
        f"\n{chosen[0]}: {os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}", flush=True
    )
    importlib.import_module(f"benchmarks.{chosen[0]}").run()
else:  # a process each, since some set Django up for a database of their own
    sys.exit(max(subprocess.call([sys.executable, "-m", "benchmarks", name]) for name in chosen))
