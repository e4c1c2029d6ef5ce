"""Wire protocols and a node for each device of the rig."""
