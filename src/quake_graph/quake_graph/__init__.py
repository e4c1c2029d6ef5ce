"""The topics that join the nodes, their messages' contents, and the way a node runs."""
