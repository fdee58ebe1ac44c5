# An example rig: copy it, measure your own machine, and delete the `example` line.
# Positions are in the odometry's child frame: x forward, y left, z up. docs/rig.md explains every key.
version: 1
example: true  # while this is true, real valves cannot be armed

cameras:
  camera:
    # m and degrees. With all angles 0 the camera looks straight down, the image's top forward.
    # `weedctl calibrate` measures this. Without it, the mount comes from /tf_static.
    mount: {x: 0.8, y: 0.0, z: 1.0, roll_deg: 0.0, pitch_deg: 0.0, yaw_deg: 0.0}
    field_of_view_deg: 57.62  # across the image; for dry runs without a calibrated camera_info

boom:
  x: 0.0  # m, the boom's centre
  y: 0.0
  nozzles: 25  # nozzle 0 is the leftmost
  pitch: 0.04  # m between nozzles
  pattern_width: 0.05  # m that one nozzle wets on the ground; round, unless pattern_length is given
  flow_l_per_min: 0.1  # through one open nozzle

timing:
  open_delay: 0.015  # s from energising a valve to spray leaving the nozzle
  close_delay: 0.015  # s from releasing it to the spray stopping
  flight_time: 0.0  # s from the nozzle to the ground
  min_pulse: 0.010  # s
  min_gap: 0.005  # s

speed:  # m/s; the valves close outside this range
  min: 0.2
  max: 3.5

ground:
  z: 0.0  # m; negative where the vehicle's frame is above the soil
  # ridges: {y: [-0.375, 0.375], height: 0.2, top_width: 0.25, base_width: 0.65}
