"""The operator console: a web page that is a client of the ROS graph."""
