/**/detector:
  ros__parameters:
    autostart: true
    device: auto
    threads: 0
    stamp_offset: 0.0
    model: soy
    save_folder: ''
    save_quota: 1000.0
    save_interval: 2.0
/**/classifier:
  ros__parameters:
    autostart: true
    device: auto
    threads: 0
    stamp_offset: 0.0
    model: ''
    looks: 4
    time_share: 0.35
/**/sprayer:
  ros__parameters:
    autostart: true
    mode: selective
    crop: ''
    crop_margin: 0.02
    crop_mask_threshold: 0.15
    crop_box_threshold: 0.1
    confirmations: 2
    second_opinion: true
    spare_score: 0.5
    image_timeout: 0.2
    odometry_timeout: 0.15
    valves_timeout: 0.2
    require_heartbeat: false
    heartbeat_timeout: 0.2
    odometry_jump: 0.05
    spray_log: true
    log_folder: ''
    antenna_x: 0.0
    antenna_y: 0.0
    rig: ''
    rectified: false
/**/valves:
  ros__parameters:
    autostart: true
    driver: recording
    driver_options: ''
    nozzle_count: 0
    first_coil: 0
    host: ''
    port: 0
    serial_port: ''
    baud_rate: 9600
    parity: none
    stop_bits: 1
    unit_id: 1
    reply_timeout: 0.1
    watchdog: none
    watchdog_timeout: 0.1
    watchdog_register: -1
    watchdog_step: 0.001
    active_low: false
    heartbeat_pin: -1
    allow_no_watchdog: false
    max_command_age: 0.1
    max_lifetime: 0.2
    realtime_priority: 20
