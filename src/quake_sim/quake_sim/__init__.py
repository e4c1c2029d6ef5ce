"""Twins of the rigs and the harness, device emulators and synthetic cameras."""
