# What the valves are doing. Published at least every 50 ms: the sprayer closes and says so when it stops.

std_msgs/Header header

string driver  # such as modbus_tcp, gpio or recording
bool hardware  # true when real valves are attached
uint16 nozzle_count

# What closes the valves when their process dies or the cable is cut. Empty when nothing does.
string watchdog

bool ready  # commands are being carried out; the sprayer arms only while this is true
string reason  # why not; empty when ready

# Faults since start, so that one which is over by the next status is still noticed: driver errors, a second sender of
# commands, and a nozzle that was open too long.
uint32 fault_count
string last_fault

bool[] open  # by nozzle, as last written to the device

# Every switch written to the device since the previous status, in order: one for each index of these three arrays.
uint16[] switched_nozzle
bool[] switched_open
float64[] switched_at  # s on the clock of header.stamp, taken when the device accepted the write

uint32 sequence  # counts statuses from 0: a gap means that switches were missed, a fall that the node restarted

float32 write_time  # s by which the link delays every switch, which the rig's calibrated delays take up
