"""``navatala selftest``. docs/NUMERICAL_CONFORMANCE.md describes it."""
