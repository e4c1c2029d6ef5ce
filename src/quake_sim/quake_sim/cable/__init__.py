"""The twin of a cable table."""
