"""Benchmarks, the demo, and the live harness that they share with the tests."""
