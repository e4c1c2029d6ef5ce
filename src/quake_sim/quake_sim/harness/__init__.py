"""The harness as a Kirchhoff rod, and synthetic cameras that see it."""
