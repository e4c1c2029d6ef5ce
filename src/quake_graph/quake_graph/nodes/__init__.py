"""What every node is built on."""
