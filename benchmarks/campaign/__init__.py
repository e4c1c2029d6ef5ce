"""The fault campaign: one procedure, for a rig in this process or on the emulators."""
