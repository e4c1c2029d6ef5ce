# The 6-3 Stewart-Gough platform of Sosa-Méndez et al. (2017).
# "book" marks figures from Taghirad (2013), which that paper uses. Everything else is assumed.
format_version: 1
kind: hexapod
name: hexapod
band_hz: [0.1, 5.0]

limits:                         # defaults, not a certification
  standing_m_s2: 1.0
  seated_m_s2: 2.5
  stop_m_s2: 2.5
  fit_fraction: 0.9
  jog_m_s: 0.1

trips:
  following_error_m: 0.05
  overtravel_m: 0.02            # of a leg
  acceleration_ratio: 1.6
  stale_s: 0.15

payload:
  mass_kg: 0.0                  # the book's platform is the whole moving load

home_m: [0.0, 0.0, 1.0]         # book
base_joints_m:                  # book: every 60° on a radius of 2 m
  - [2.0, 0.0, 0.0]
  - [1.0, 1.7320508075688772, 0.0]
  - [-1.0, 1.7320508075688772, 0.0]
  - [-2.0, 0.0, 0.0]
  - [-1.0, -1.7320508075688772, 0.0]
  - [1.0, -1.7320508075688772, 0.0]
platform_joints_m:              # book: in pairs at 30°, 150° and 270° on a radius of 1 m
  - [0.8660254037844386, 0.5, 0.0]
  - [0.8660254037844386, 0.5, 0.0]
  - [-0.8660254037844386, 0.5, 0.0]
  - [-0.8660254037844386, 0.5, 0.0]
  - [0.0, -1.0, 0.0]
  - [0.0, -1.0, 0.0]

platform:                       # book
  mass_kg: 1150.0
  inertia_kg_m2: [570.0, 285.0, 285.0]

legs:
  cylinder: {mass_kg: 85.0, centre_m: 0.75, inertia_kg_m2: 16.0}   # book
  piston: {mass_kg: 22.0, centre_m: 0.75, inertia_kg_m2: 4.1}      # book
  stroke_m: 0.6
  max_speed_m_s: 1.0
  max_force_n: 20.0e+3
  max_condition: 20.0
  force_lag_s: 0.002
  dry_friction_n: 100.0
  encoder_step_m: 5.0e-6

imu:
  noise_m_s2: 0.02
  bias_m_s2: 0.02
  noise_rad_s: 0.002
  bias_rad_s: 0.001

loop:
  torque_rate_hz: 200.0
  delay_ticks: 1

gains:                          # tuned on the twin; the paper's own are unstable at this rate
  paper_kp: [1.2e+6, 3.5e+5]    # N/m, N m/rad
  paper_kd: [7.0e+4, 2.0e+4]    # N s/m, N m s/rad
  kp_1_s2: 900.0
  kd_1_s: 50.0
  ki_1_s3: 5000.0
