# What the controller is following at this tick.
std_msgs/Header header

uint8 IDLE=0       # the drives are off
uint8 HOLDING=1
uint8 FOLLOWING=2
uint8 STOPPING=3
uint8 MOVING=4     # gently, to the centre or to the boarding position
uint8 JOGGING=5
uint8 phase

uint32 stream      # the latest stream, or 0 before the first
int32 index        # the sample of that stream that is due now, or -1 outside it
string stop_cause  # why the stream was abandoned; empty if it was not

# The target: x, y, z, roll, pitch and yaw from home (m, rad, s).
float64[6] pose
float64[6] velocity
float64[6] acceleration
