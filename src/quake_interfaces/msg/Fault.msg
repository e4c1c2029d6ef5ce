# Any node's request that the supervisor stop the rig and latch a fault.
string cause
bool cut_power  # no ramp can be trusted: switch the drives off at once
