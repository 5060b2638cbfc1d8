"""The organisation file at both standard sizes: exported, applied with nothing to change, and applied afresh."""

from functools import partial

from benchmarks.rig import figures, stack


def run() -> None:
    rows = []
    with stack.in_process():
        from benchmarks.rig import organisation
        from tenants.org.access import SYSTEM
        from tenants.sources.orgfile import apply, export

        for size in organisation.SIZES:
            organisation.plant(size)
            text = export.export(SYSTEM)
            applying = partial(apply.apply, actor=SYSTEM, text=text)
            seconds = [figures.timed(partial(export.export, SYSTEM)), figures.timed(applying)]
            organisation.start_afresh(size)
            seconds.append(figures.timed(applying))
            if export.export(SYSTEM) != text:
                raise RuntimeError("the file did not come back the same")
            rows.append([size, f"{len(text) / 1e6:.1f} MB", *(f"{each:.1f} s" for each in seconds)])
    figures.show("The organisation file", ["Size", "File", "Export", "Apply, unchanged", "First apply"], rows)
