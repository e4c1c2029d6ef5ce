"""The stereo source and the reconstruction node."""
