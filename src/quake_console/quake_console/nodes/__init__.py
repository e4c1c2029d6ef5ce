"""The console's side of the ROS 2 graph."""
