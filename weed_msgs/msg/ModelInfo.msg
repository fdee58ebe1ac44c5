# Which model a detector or classifier runs. Latched, and published anew each time the node is activated.

std_msgs/Header header

string model  # its shipped name or path
string crop  # such as soy
string[] classes  # every class_id that the node can publish
string[] crop_classes  # those of them that are the crop
bool has_crop_mask  # a crop_mask with the same header goes out just before each detections message
string engine
bool has_weed_mask  # and so does a weed_mask
float64 crop_mask_threshold  # the model's own, from 0 to 1; 0 leaves it to the sprayer
float64 weed_mask_threshold
bool fallow_only  # it tells plant from soil, and calls every plant a weed
string verdict  # on its spray: fit, unfit, or empty if that was never judged. An unfit model opens no real valve
string checksum  # SHA-256 of its weights, which tells two trainings of one name apart
