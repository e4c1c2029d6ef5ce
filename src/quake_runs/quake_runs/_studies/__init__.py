"""Questions about a record or a rig that are answered with no run."""
