"""Benchmarks. Each module beside `harness` is one; its `run(folder)` returns its Markdown."""
