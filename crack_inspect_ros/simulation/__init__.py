"""Night inspections with exact ground truth."""
