"""What `crack-inspect doctor` finds."""
