"""A seeded mutation fuzzer for the readers. See docs/ROBUSTNESS.md."""
