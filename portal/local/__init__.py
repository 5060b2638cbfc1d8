"""The stack on one machine, for the demo, `serve`, tests and benchmarks."""
