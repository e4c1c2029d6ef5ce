"""ROS nodes of the twins and emulators."""
