# The motion of the deck's centre: x, y, z, roll, pitch and yaw from home (m, rad, s).
std_msgs/Header header

float64[6] pose
float64[6] velocity
float64[6] acceleration  # without gravity
float64 residual_m       # RMS of the actuator lengths that the pose does not explain
