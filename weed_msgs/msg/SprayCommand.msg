# When each valve is energised. A command replaces the previous one entirely, so one with no windows closes everything.
# The times are electrical: the sender has already allowed for the valves' delays and the droplets' flight.

# The stamp is when the plan was made. Every time below is in seconds after it.
std_msgs/Header header

# Every valve closes at this time, whatever the windows say, unless a newer command has arrived.
float32 lifetime

# Nozzles on the sender's boom. A receiver wired for another number must refuse the command.
uint16 nozzle_count

# One window for each index of these three arrays. A nozzle may have several, and open_at may be negative.
uint16[] nozzle  # from 0, in the order of the rig file
float32[] open_at
float32[] close_at

# Names one run of one sender, since ROS does not tell every subscriber who sent a message. Two senders close the valves.
# Commands without it are obeyed only while the topic has one publisher.
string sender

# No crop is being spared, so a nozzle may stay open for any length of time.
bool fallow
