# Only a starting point: every camera is calibrated from the session's own footage.
source: >-
  The HERO9 calibration published with the original UMI (real-stanford/universal_manipulation_interface),
  at 2.7K 4:3 with the Max Lens Mod. The readout is an estimate, used where a file does not state its own.
lens:
  size: [2704, 2028]
  focal: [796.854, 796.854]
  centre: [1354.43, 1011.48]
  radial: [-0.021961, -0.018960, 0.001694, -0.000168]
T_imu_cam:  # IMU axes in GoPro's ZXY order.
  - [0, -1, 0, -0.0132]
  - [-1, 0, 0, -0.0033]
  - [0, 0, -1, -0.0518]
  - [0, 0, 0, 1]
readout_s: 0.012
