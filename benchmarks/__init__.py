"""The figures in docs/benchmarks.md. Each module has a `run` that prints Markdown tables."""
