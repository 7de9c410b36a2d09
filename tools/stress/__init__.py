"""Memory over many calls, the delay of Ctrl-C, and growth with size. See docs/ROBUSTNESS.md."""
