# What the controller is following at this tick.
std_msgs/Header header

uint8 HOLDING=0
uint8 FOLLOWING=1
uint8 STOPPING=2
uint8 phase

uint32 stream      # the latest stream, or 0 before the first
int32 index        # the sample of that stream that is due now
string stop_cause  # why the stream was abandoned; empty if it was not

# The target: x, y, z, roll, pitch and yaw from home (m, rad, s).
float64[6] pose
float64[6] velocity
float64[6] acceleration
