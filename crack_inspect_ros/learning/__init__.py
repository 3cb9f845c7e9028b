"""Training, evaluation and export. Only evaluation works without torch."""
