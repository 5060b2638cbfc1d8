"""`python -m portal` is `tenure`, for child processes that cannot count on PATH."""

from portal.cli import main

main()
