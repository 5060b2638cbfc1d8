import shlex
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from portal.local.demo import Demo
from portal.local.processes import Processes
from portal.local.programs import program
from portal.local.seed.generated import SIZES
from portal.local.services import Services
from portal.management.stack import StackCommand


class Command(StackCommand):
    help = "Start all of Tenure on loopback, beside a real Kubernetes control plane with simulated nodes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dir", type=Path, default=settings.TENURE_DIR / "demo", help="where its data is kept")
        parser.add_argument("--port", type=int, default=0, help="the dashboard's port (default: a free one)")
        first = parser.add_mutually_exclusive_group()
        first.add_argument("--empty", action="store_true", help="on a first start, leave out the sample university")
        first.add_argument("--size", choices=SIZES, help="on a first start, generate an organisation of this size")

    def directory(self, options: dict[str, Any]) -> Path:
        return options["dir"]

    def start(self, processes: Processes, directory: Path, options: dict[str, Any]) -> Services:
        demo = Demo(processes, directory, options["port"])
        demo.start("empty" if options["empty"] else options["size"] or "sample", self.progress)
        details, say = demo.details, self.console.print
        kubectl = shlex.join([program("kubectl"), "--kubeconfig", details["kubeconfig"]])
        say(f"\nTenure is ready at {demo.url}\n", style="bold green")
        say(f"  Sign in as  {details['login']['email']}  with the password  {details['login']['password']}")
        for email, about in details["sample_people"].items():
            say(f"          or  {email}, {about}")
        if details["sample_people"]:
            resources = '{"spec":{"resources":{"requests":{"cpu":"2"}}}}'
            say("\n  Vision Lab starts with 1 of its 5 CPUs left. Ask for 2, and see why you are refused:")
            say(f"  {kubectl} -n vision run big --image=busybox --overrides='{resources}'", style="cyan")
        else:
            say(f"\n  {kubectl} get nodes", style="cyan")
        say(f"\n  The API token and the other details are in {directory / 'demo.json'}\n")
        return demo.services
