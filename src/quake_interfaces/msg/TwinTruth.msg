# The twin's exact state, for reports only. No controller may read it.
std_msgs/Header header

float64[6] pose          # x, y, z, roll, pitch and yaw from home (m, rad)
float64[6] velocity
float64[6] acceleration  # without gravity
float64[] tensions_n
