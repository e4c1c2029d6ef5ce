"""The harness validation: measured shape, twist and force against the rod model."""
