"""Measured centerlines beside the rod, for the report of a run or of a validation."""
