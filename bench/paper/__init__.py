"""The paper's experiments on public data, and what the thermal camera buys."""
