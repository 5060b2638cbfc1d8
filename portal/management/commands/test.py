from portal.management.checkout import CheckoutCommand


class Command(CheckoutCommand):
    help = "Run all tests on SQLite, then the rules and the API again on PostgreSQL. Arguments go to one pytest run."

    def steps(self, arguments: list[str]) -> list[list[str]]:
        if arguments:
            return [["pytest", *arguments]]
        return [
            ["pytest", "-q", "-n", "4", "--dist", "loadfile", "--no-loadscope-reorder"],
            ["env", "TEST_DATABASE=postgresql", "pytest", "-q", "-n", "2", "tests/tenants", "tests/portal/api"],
        ]
