# A stretch of a stream of setpoints, sent ahead of time. The controller starts a stream at the
# tick after its first stretch arrives, if armed and at home, and ramps to rest if it runs dry.
std_msgs/Header header

uint32 stream      # the same for every stretch of one motion, and never 0
uint32 first_index # of this stretch's first sample within the stream
bool last          # the stream ends with this stretch, at rest
bool stop          # abandon the stream and ramp to rest

# 18 values for each control tick: pose, velocity and acceleration, each as x, y, z, roll, pitch
# and yaw from home (m, rad, s).
float64[] target   # what the user asked for
float64[] drive    # what the law follows: the target, or its learned correction
