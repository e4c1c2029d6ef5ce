# The wire that each draw-wire sensor has paid out: x, y, z.
std_msgs/Header header

float64[] lengths_m
