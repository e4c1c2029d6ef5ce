# The reference rig with its cables crossed, so that they hold yaw.
# The rest is as in reference.yaml, which says what is assumed.
format_version: 1
kind: cable
name: crossed
band_hz: [0.1, 5.0]             # assumed
travel_m: [0.5, 0.4, 0.1]       # assumed; either way from home in x, y and z

limits:                         # assumed: defaults, not a certification
  standing_m_s2: 1.0
  seated_m_s2: 2.5
  stop_m_s2: 2.5                # a stop uses this or the occupant's limit, whichever is lower
  fit_fraction: 0.9             # --fit stays at this share of every limit
  jog_m_s: 0.1                  # for jogging, homing and lowering the deck

trips:                          # assumed: where the supervisor stops the rig
  following_error_m: 0.05
  overtravel_m: 0.02
  acceleration_ratio: 1.6       # times the occupant's limit
  stale_s: 0.2                  # the longest silence of a sensor, or of the controller
  slack_n: 20.0
  overload_n: 1200.0
  disagreement_m: 0.015         # between the encoders and the draw wires
  skew_m: 0.003                 # between the four screws

payload:                        # assumed
  mass_kg: 80.0
  offset_m: 0.03
  offset_bearing_deg: 45.0      # from +x towards +y
  height_m: 0.9
  gyration_radius_m: 0.17       # makes the loaded yaw inertia 5.5 kg m²

platform:
  mass_kg: 30.0                 # paper
  side_m: 0.8                   # paper
  deck_mass_kg: 10.0            # assumed, as are the rest
  yaw_inertia_kg_m2: 3.2
  centre_height_m: 0.25
  deck_height_m: 0.4
  caster_square_m: 0.7
  floor_friction: 0.02

cables:                         # each goes to the far corner in x
  - {anchor_m: [1.35, 1.35], attachment_m: [-0.4, 0.4]}
  - {anchor_m: [-1.35, 1.35], attachment_m: [0.4, 0.4]}
  - {anchor_m: [-1.35, -1.35], attachment_m: [0.4, -0.4]}
  - {anchor_m: [1.35, -1.35], attachment_m: [-0.4, -0.4]}

rope:                           # assumed
  height_m: 0.15
  ea_n: 250.0e+3                # published figures for 3 mm Dyneema span 20 to 300 kN
  series_stiffness_n_m: 400.0e+3
  damping_s: 0.0005             # damping over stiffness
  min_tension_n: 100.0
  max_tension_n: 800.0
  pretension_n: 300.0           # 0 gives the plain minimum norm, which softens yaw

winch:
  gear_ratio: 30.0              # paper
  rated_torque_n_m: 1.91        # assumed, as are the rest: the paper's 600 W at 3000 rpm
  peak_torque_n_m: 5.7
  max_speed_rpm: 3000.0
  drum_radius_m: 0.06
  rotor_inertia_kg_m2: 1.0e-4
  viscous_friction_n_s_m: 40.0
  dry_friction_n: 25.0
  torque_lag_s: 0.001
  counts_per_turn: 10000
  speed_loop_hz: 40.0           # the drive's own PI loop in speed mode, on the bare motor
  speed_integral_s: 0.03
  speed_filter_s: 0.01          # the drive's low-pass on its speed command

screws:                         # assumed; the paper names NEMA 34 steppers
  lead_m: 0.01
  efficiency: 0.9
  inertia_kg_m2: 6.0e-4         # rotor, coupling and screw
  holding_torque_n_m: 12.0
  corner_speed_rpm: 300.0
  max_speed_rpm: 1200.0
  torque_fraction: 0.7          # of the pull-out torque, that a motion may need
  steps_per_turn: 200
  counts_per_turn: 4000

sensors:                        # assumed
  load_cell_noise_n: 0.5
  draw_wire_step_m: 0.000146
  draw_wire_x: {anchor_m: [-1.35, 0.0], attachment_m: [-0.4, 0.0]}
  draw_wire_y: {anchor_m: [0.0, -1.35], attachment_m: [0.0, -0.4]}
  draw_wire_z_home_m: 0.2

imu:                            # assumed
  noise_m_s2: 0.02
  bias_m_s2: 0.02
  noise_rad_s: 0.002
  bias_rad_s: 0.001

loop:                           # assumed
  torque_rate_hz: 200.0
  speed_rate_hz: 50.0
  delay_ticks: 1

gains:                          # tuned on the twin
  paper_kp_1_s2: 100.0
  paper_kd_1_s: 10.0
  winch_kp_1_s2: 700.0
  winch_kd_1_s: 80.0
  tension: 0.15
  prediction: 0.15
  speed_kp_1_s: 5.0

harness:                        # assumed, but for EI: that is from Wang et al.
  attached: false               # true makes it pull on the twin; it then allows a travel of 0.07 m
  length_m: 0.5
  diameter_m: 0.006
  mass_kg_m: 0.06
  ei_n_m2: 0.01584
  gj_n_m2: 0.012
  damping_s: 0.005
  fixed_end: {position_m: [0.0, -0.72, 0.0], heading: [0.0, 0.0, 1.0]}
  moving_end: {position_m: [0.0, -0.4, 0.12], heading: [0.0, 0.6, -0.8]}

cameras:                        # assumed
  left: {position_m: [1.0, -0.71, 0.3], looks_at_m: [0.0, -0.56, 0.13], field_m: 0.55}
  right: {position_m: [1.0, -0.41, 0.3], looks_at_m: [0.0, -0.56, 0.13], field_m: 0.55}

devices:                        # assumed; the ports are those of udev/99-quake.rules
  servos:
    directions: [1, 1, 1, 1]
    modbus:                     # for speed mode
      map: a6-rs
      links:
        - {port: /dev/quake/winch1}
        - {port: /dev/quake/winch2}
        - {port: /dev/quake/winch3}
        - {port: /dev/quake/winch4}
    canopen: {interface: slcan, channel: /dev/quake/can, node_ids: [1, 2, 3, 4]}
  steppers:
    links:
      - {port: /dev/quake/screw1}
      - {port: /dev/quake/screw2}
      - {port: /dev/quake/screw3}
      - {port: /dev/quake/screw4}
  load_cells:
    zet058: {host: localhost}   # put the unit's address here
    zeros: [0.0, 0.0, 0.0, 0.0]
    newtons_per_unit: [981.0, 981.0, 981.0, 981.0]   # 200 kg cells of 2 mV/V
  imu: {port: /dev/quake/imu}
  draw_wires:
    links:
      - {port: /dev/quake/wires, device_id: 1}
      - {port: /dev/quake/wires, device_id: 2}
      - {port: /dev/quake/wires, device_id: 3}
    home_counts: [0, 0, 0]
    circumference_m: 0.15
  safety_io:
    link: {port: /dev/quake/io}
