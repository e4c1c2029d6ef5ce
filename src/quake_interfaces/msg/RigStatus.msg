# What the supervisor allows. Latched, and repeated ten times a second as a sign of life.
std_msgs/Header header

uint8 DISARMED=0
uint8 HOMING=1
uint8 HOMED=2
uint8 ARMED=3
uint8 PLAYING=4
uint8 JOGGING=5
uint8 STOPPING=6
uint8 FAULTED=7
uint8 BOARDING=8  # the deck is down and still, and the gate may be opened
uint8 LOWERING=9  # on the way to BOARDING
uint8 mode

string cause     # of a stop or fault
string occupant  # standing, seated or specimen
bool powered     # false: the drives are to be off, and the deck's brake on
bool release     # the cables' tension is to be let go
bool moving      # the platform is not yet at rest
