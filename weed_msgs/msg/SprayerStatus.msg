# Whether the sprayer may spray, why not, and what it has done since it started.

std_msgs/Header header

string state  # disarmed, spraying, paused (clears itself), latched (needs a new arm) or firing (by hand)
bool armed
string[] reasons  # why all or some valves are held closed
string[] notes  # what is degraded without closing anything, such as a late classifier

string mode  # selective or fallow
string crop

float32 speed  # m/s
float32 max_speed  # m/s that the rig allows at the present latency
float32 latency  # s from an image's stamp to its detections reaching the sprayer
float32 slip  # the share by which the odometry overstates the travel; NaN while no camera measures it
float32 lag  # s by which the images' stamps are late; NaN until a change of speed has shown it
float32 dose  # litres a hectare on sprayed ground, at this speed

uint32 weeds_sprayed
string[] left_reasons  # why weeds were left alone
uint32[] left_counts  # how many, for each of left_reasons
float64 area_covered  # m^2 that the boom passed over
float64 area_sprayed  # m^2
float64 liquid_used  # litres

string[] remedies  # what to do about each of reasons
string[] fire_refusals  # why all or some nozzles cannot be fired by hand
float32 min_speed  # m/s below which the nozzles close
float32 crop_height  # m; NaN if it is not stated
float64 area_skipped  # m^2 driven blind, paused, on unfamiliar ground or in a no-spray zone
float64 liquid_saved  # litres less than blanket spraying, on the ground that was not skipped
