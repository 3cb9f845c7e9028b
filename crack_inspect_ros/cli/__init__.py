"""The `crack-inspect` command."""
