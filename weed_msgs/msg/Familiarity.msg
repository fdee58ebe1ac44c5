# How unlike the detector's training one frame is. The header is the image's. Sent about ten times a second.

std_msgs/Header header

float32 strangeness  # 1 is the model's limit; above it the plants or the light are unfamiliar
float32 weight  # from 0, where the frame shows nothing to judge by, to 1
