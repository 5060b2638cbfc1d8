from portal.management.checkout import CheckoutCommand

# Where the two databases could differ: locks, sums, extreme input, backups. Some of tests/cluster uses PostgreSQL too.
ON_POSTGRESQL = [
    *(f"tests/tenants/{topic}" for topic in ("org", "lifecycle", "nodes", "budgets")),
    *(f"tests/portal/api/test_{part}.py" for part in ("contract", "conventions", "quota")),
    "tests/portal/operations",
]


class Command(CheckoutCommand):
    help = "Run all tests, then again on PostgreSQL those where it could differ. Arguments go to one pytest run."

    def steps(self, arguments: list[str]) -> list[list[str]]:
        if arguments:
            return [["pytest", *arguments]]
        return [
            # The tests start hundreds of processes, and where bytecode is not written each would compile the source.
            ["python", "-m", "compileall", "-q", "portal", "tenants"],
            ["pytest", "-q", "-n", "3", "--dist", "loadgroup", "--no-loadscope-reorder"],
            ["env", "TEST_DATABASE=postgresql", "pytest", "-q", "-n", "2", *ON_POSTGRESQL],
        ]
