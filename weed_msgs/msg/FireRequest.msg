# Somebody holds a button to fire, prime or flush nozzles. The sprayer obeys only while disarmed and standing still.

# The stamp is when the button was last known to be held. The nozzles close 0.25 s after it, so repeat this at 20 Hz.
std_msgs/Header header

# Names one press. One that has been released, refused, stopped or has run out never opens a nozzle again.
string press

uint16[] nozzles  # from 0, in the order of the rig file; none releases the button
