from portal.management.checkout import CheckoutCommand


class Command(CheckoutCommand):
    help = "Check style, types, the order of imports, and that no migration is missing."

    def steps(self, arguments: list[str]) -> list[list[str]]:
        return [
            ["ruff", "check", "."],
            ["ruff", "format", "--check", "."],
            ["mypy"],
            ["lint-imports"],
            ["python", "manage.py", "makemigrations", "--check", "--dry-run"],
        ]
