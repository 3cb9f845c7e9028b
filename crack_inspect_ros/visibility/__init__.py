"""Which parts of each RGB frame show the surface, and how well."""
