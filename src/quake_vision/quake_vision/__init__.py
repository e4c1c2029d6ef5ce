"""Stereo calibration, and the harness's centerline and twist."""
