"""The ROS 2 nodes of this package, and its client of the graph."""
