"""Both exports at the standard size of ten campuses, from the database to the finished text."""

import gzip
import statistics
import time

from benchmarks.rig import figures, stack

ROUNDS = 3


def run() -> None:
    with stack.in_process():
        from portal.local.seed import generated
        from tenants.clusters.models import Cluster
        from tenants.org.access import SYSTEM
        from tenants.schedulers import queries

        cluster, size = (
            Cluster.objects.create(name="sample", scarce=["nvidia.com/gpu"]),
            generated.SIZES["ten-campuses"],
        )
        generated.plant(cluster, size)
        rows = []
        for scheduler in ("yunikorn", "kueue"):
            wall, processor, texts = [], [], set()
            for _ in range(ROUNDS):
                started, worked = time.perf_counter(), time.process_time()
                texts.add(queries.export(SYSTEM, cluster, scheduler))
                wall.append(time.perf_counter() - started)
                processor.append(time.process_time() - worked)
            [text] = texts  # the same bytes every time
            seconds = (f"{statistics.median(times):.2f} s" for times in (wall, processor))
            sizes = (f"{len(form) / 2**20:.2f} MiB" for form in (text, gzip.compress(text.encode())))
            rows.append((scheduler, *seconds, *sizes))
    title = f"{size.tenants:,} tenants and {size.namespaces:,} namespaces, medians of {ROUNDS}; the target is 5 s"
    figures.show(title, ("Export", "Time", "Processor time", "Size", "Compressed"), rows)
