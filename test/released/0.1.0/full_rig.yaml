version: 1
example: false
cameras:
  left:
    mount: {x: 0.8, y: 0.5, z: 1.0, roll_deg: 2.0, pitch_deg: -10.0, yaw_deg: 1.0}
    field_of_view_deg: 60.0
  right: {}
boom: {x: -0.1, y: 0.02, nozzles: 16, pitch: 0.1, pattern_width: 0.12, pattern_length: 0.04, flow_l_per_min: 0.4}
timing: {open_delay: 0.02, close_delay: 0.03, flight_time: 0.025, min_pulse: 0.015, min_gap: 0.01, command_latency: 0.004}
speed: {min: 0.3, max: 2.5}
ground:
  z: -0.2
  ridges: {y: [-0.375, 0.375], height: 0.2, top_width: 0.25, base_width: 0.65}
