# A structural laboratory's table: two horizontal axes, an IMU, no lift and no draw wires.
# Every figure is assumed. Copy the file, put yours in, and run `quake tune`.
format_version: 1
kind: cable
name: lab
band_hz: [0.1, 5.0]
travel_m: [0.7, 0.5, 0.0]       # either way from home in x, y and z

limits:                         # defaults, not a certification
  standing_m_s2: 1.0
  seated_m_s2: 2.5
  stop_m_s2: 3.0
  fit_fraction: 0.9
  jog_m_s: 0.08

trips:
  following_error_m: 0.04
  overtravel_m: 0.03
  stale_s: 0.2
  slack_n: 30.0
  overload_n: 3200.0

payload:                        # a model building
  mass_kg: 120.0
  offset_m: 0.02
  offset_bearing_deg: 30.0
  height_m: 0.65
  gyration_radius_m: 0.28

platform:
  mass_kg: 70.0
  side_m: 1.4
  yaw_inertia_kg_m2: 23.0
  centre_height_m: 0.16
  deck_height_m: 0.24
  caster_square_m: 1.3
  floor_friction: 0.015

cables:                         # a 4.6 × 3.8 m frame, whose cables hold yaw since it is not square
  - {anchor_m: [2.3, 1.9], attachment_m: [0.6, 0.7]}
  - {anchor_m: [-2.3, 1.9], attachment_m: [-0.6, 0.7]}
  - {anchor_m: [-2.3, -1.9], attachment_m: [-0.6, -0.7]}
  - {anchor_m: [2.3, -1.9], attachment_m: [0.6, -0.7]}

rope:
  height_m: 0.18
  ea_n: 600.0e+3
  series_stiffness_n_m: 800.0e+3
  damping_s: 0.0005
  min_tension_n: 150.0
  max_tension_n: 2400.0
  pretension_n: 700.0

winch:                          # a 2 kW servo
  gear_ratio: 12.0
  rated_torque_n_m: 6.37
  peak_torque_n_m: 19.1
  max_speed_rpm: 3000.0
  drum_radius_m: 0.07
  rotor_inertia_kg_m2: 7.5e-4
  viscous_friction_n_s_m: 25.0
  dry_friction_n: 22.0
  torque_lag_s: 0.001
  counts_per_turn: 65536
  speed_loop_hz: 45.0
  speed_integral_s: 0.025
  speed_filter_s: 0.008

sensors:
  load_cell_noise_n: 0.8

imu:
  noise_m_s2: 0.015
  bias_m_s2: 0.02
  noise_rad_s: 0.002
  bias_rad_s: 0.001

loop:
  torque_rate_hz: 200.0
  speed_rate_hz: 50.0
  delay_ticks: 1

gains:                          # the paper's law's by trial on the twin; the rest from `quake tune`
  paper_kp_1_s2: 100.0
  paper_kd_1_s: 10.0
  winch_kp_1_s2: 707.0
  winch_kd_1_s: 133.0
  tension: 0.754
  prediction: 0.49
  speed_kp_1_s: 5.0
  tension_rate_s: 0.00391
  observer_hz: 30.0
