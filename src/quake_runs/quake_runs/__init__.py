"""A run, from its request to its outcome; run folders, bags and reports."""
