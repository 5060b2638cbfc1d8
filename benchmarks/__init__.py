"""Benchmarks, a module each, with a `run()`. docs/performance.md has the method and the current figures."""
