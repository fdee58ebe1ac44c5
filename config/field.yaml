# Parameters of the field pipeline. Copy this file, and name your copy with params_file:=FILE or --params-file FILE.
# docs/parameters.md lists every parameter with its range. One that is left out keeps its default.

/**:
  ros__parameters:
    use_sim_time: false  # true takes the time from /clock, for a bag or a simulator; real valves refuse it
    # Real valves need both of these: a std_msgs/Bool topic for each source, which repeats its state, or [none].
    # estop_topics: [estop]
    # inhibit_topics: [boom_raised, low_pressure]
    # cameras: [left, right]  # for several cameras, named as in the rig; topics become left/image_raw and so on

/**/detector:
  ros__parameters:
    # model: soy  # or bean, maize, or a folder that `weedctl train` wrote; left out, soy, and plants in fallow mode
    device: auto  # auto takes CUDA where it works and the CPU otherwise; or cpu, or cuda
    # threshold: 0.3  # least score of a weed, 0 to 1; left out, the one that the model was tuned with
    # crop_threshold: 0.15  # least score of a crop plant, 0 to 1; lower, so that faint crop is spared too
    # sources: [/dev/video0]  # one for each camera that perception opens itself; left out, they come as topics
    stamp_offset: 0.0  # s added to each image's stamp; negative for a driver that stamps after the exposure
    save_folder: ""  # a folder for doubtful frames with draft labels; empty saves none
    save_quota: 1000.0  # MB in that folder at which saving stops

/**/classifier:
  ros__parameters:
    model: ""  # empty takes the classifier of the detector's model, if it has one
    looks: 4  # boxes classified in each frame; 0 classifies none

/**/sprayer:
  ros__parameters:
    rig: ""  # your rig file, with cameras, nozzles and delays; empty is example_rig.yaml, which cannot arm real valves
    mode: selective  # selective spares the crop; fallow sprays every plant
    crop: ""  # the crop in this field, such as soy; arming is refused until it names the model's crop
    # crop_height: 0.1  # m, of the tallest crop; real valves need it in selective mode
    motion: odometry  # odometry with poses; twist for a wheel sensor or a velocity; camera for neither (docs/motion.md)
    crop_margin: 0.02  # m around crop plants in which no spray is planned
    # max_dose: 400.0  # L/ha, the highest that the label allows; nozzles close at speeds that would exceed it
    # zones: /home/robot/field.geojson  # boundary and no-spray zones; needs fixes, antenna_x and antenna_y (docs/zones.md)
    log_folder: ""  # for the spray log of each job; empty is ~/.ros/weed_detector/spray_logs

/**/valves:
  ros__parameters:
    driver: recording  # recording switches nothing; or modbus_tcp, modbus_rtu or gpio, each with its wiring (docs/valves.md)
    # host: 192.0.2.10  # modbus_tcp: the I/O module's address
    # port: 502
    # nozzle_count: 25  # valves on consecutive coils, from the leftmost nozzle; as many as the rig has
    # watchdog: wago  # how the device closes the valves after a crash: wago, turck, register or pulses
    # active_low: true  # gpio, required: true if a low level energises the relay
