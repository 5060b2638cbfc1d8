from argparse import ArgumentParser
from collections.abc import Iterable
from typing import Any

from django.core.management.base import CommandError

from portal.management.operating import OperatorCommand
from portal.operations.logs import without_secrets
from portal.operations.stores import Database
from tenants.org.access import SYSTEM
from tenants.sync import health
from tenants.sync.doctor import cluster, installation
from tenants.sync.doctor.findings import Finding


class Command(OperatorCommand):
    help = "Check the services, and each cluster's permissions, webhooks and ledger, and say what to mend."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("clusters", nargs="*", help="default: all")

    def handle(self, *_: Any, clusters: list[str], **options: Any) -> None:
        if trouble := Database().trouble():
            raise CommandError(f"{trouble} Check DATABASE_URL, and run `tenure migrate`.")
        state = health.health(SYSTEM)
        if unknown := set(clusters) - {each.cluster.name for each in state.clusters}:
            raise CommandError(f"There is no cluster called {min(unknown)}.")
        faults = self._report("Tenure", installation.examine(state))
        for each in state.clusters:
            if not clusters or each.cluster.name in clusters:
                faults += self._report(f"Cluster {each.cluster}", cluster.examine(each, state.redis))
        if faults:
            raise CommandError(f"{faults} to mend.")
        self.stdout.write("Nothing to mend.")

    def _report(self, title: str, findings: Iterable[Finding]) -> int:
        """Gives the number of faults."""
        self.stdout.write(title, self.style.MIGRATE_HEADING)
        faults = 0
        for finding in findings:
            faults += finding.is_fault
            advice = self.style.WARNING("note ") if finding.mend else self.style.SUCCESS("ok   ")
            mark = self.style.ERROR("FAULT") if finding.is_fault else advice
            self.stdout.write(f"  {mark} {finding.subject}: {without_secrets(finding.found)}")
            if finding.mend:
                self.stdout.write(f"        {finding.mend}")
        return faults
