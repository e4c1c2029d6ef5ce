# The safety inputs. A broken wire reads as true.
std_msgs/Header header

bool emergency_stop
bool gate_open
