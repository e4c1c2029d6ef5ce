# Load-cell readings, in the order of the rig file's cables.
std_msgs/Header header

float64[] tensions_n
