"""One module for each `quake` command; see `quake_bringup.cli`."""
