# How the ground moved in one camera's image, as points that two frames both show.
# Each point is four numbers: x and y in the earlier frame, then in this one, as shares of the image's width and height.

std_msgs/Header header  # the image's
builtin_interfaces/Time since  # the earlier image's stamp

float32[] soil
float32[] crop  # leaves are nearer to the camera and so move faster, which gives their height
float32 error  # the standard deviation of one soil point, as a share of the image's width
string doubt  # why the motion cannot be told, and then there are no points; empty when it is sure
