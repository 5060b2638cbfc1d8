from portal.management.checkout import CheckoutCommand


class Command(CheckoutCommand):
    help = "Run the benchmarks, or those named."

    def steps(self, arguments: list[str]) -> list[list[str]]:
        return [["python", "-m", "benchmarks", *arguments]]
