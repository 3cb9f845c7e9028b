"""From masks to measured cracks, each counted once."""
