source: >-
  Franka's description of the FR3 (frankarobotics/franka_description): link origins, limits and inertias;
  accelerations from libfranka's rate limits. The real arm lowers its speed limits near the ends of a joint's range,
  which is not modelled. The gripper is the Franka Hand. Estimates: the capsules' radii.
joints:
  - {name: joint1, xyz: [0, 0, 0.333], rpy: [0, 0, 0], home: 0,
     range: [-157.2, 157.2], speed: 150.1, acceleration: 573, torque: 87, radius: 0.06,
     mass: 2.9275, centre: [0, -0.018125, -0.038604],
     inertia: [0.023927, 0.022482, 0.00635, 0.000013, -0.000114, -0.001995]}
  - {name: joint2, xyz: [0, 0, 0], rpy: [-90, 0, 0], home: -10,
     range: [-102.2, 102.2], speed: 150.1, acceleration: 573, torque: 87, radius: 0.06,
     mass: 2.9355, centre: [0.003183, -0.074322, 0.008815],
     inertia: [0.041939, 0.025145, 0.061702, 0.000203, 0.004078, -0.004225]}
  - {name: joint3, xyz: [0, -0.316, 0], rpy: [90, 0, 0], home: 0,
     range: [-166.2, 166.2], speed: 150.1, acceleration: 573, torque: 87, radius: 0.06,
     mass: 2.2449, centre: [0.040702, -0.00482, -0.028973],
     inertia: [0.024101, 0.019741, 0.019044, 0.002405, -0.002856, -0.002104]}
  - {name: joint4, xyz: [0.0825, 0, 0], rpy: [90, 0, 0], home: -150,
     range: [-174.3, -8.7], speed: 150.1, acceleration: 573, torque: 87, radius: 0.05,
     mass: 2.6156, centre: [-0.04591, 0.063049, -0.008519],
     inertia: [0.03453, 0.028882, 0.041255, 0.013226, 0.010151, -0.000976]}
  - {name: joint5, xyz: [-0.0825, 0.384, 0], rpy: [-90, 0, 0], home: 0,
     range: [-160.8, 160.8], speed: 301.4, acceleration: 573, torque: 12, radius: 0.05,
     mass: 2.3271, centre: [-0.001604, 0.029254, -0.097297],
     inertia: [0.05161, 0.047877, 0.016424, -0.005715, -0.003567, 0.010674]}
  - {name: joint6, xyz: [0, 0, 0], rpy: [90, 0, 0], home: 175,
     range: [31.2, 258.8], speed: 239.5, acceleration: 573, torque: 12, radius: 0.045,
     mass: 1.817, centre: [0.059713, -0.041029, -0.010169],
     inertia: [0.005412, 0.014058, 0.016081, 0.006193, 0.001422, -0.001314]}
  - {name: joint7, xyz: [0.088, 0, 0], rpy: [90, 0, 0], home: 45,
     range: [-172.8, 172.8], speed: 301.4, acceleration: 573, torque: 12, radius: 0.04,
     mass: 0.6271, centre: [0.004523, 0.008626, -0.016163],
     inertia: [0.000211, 0.000177, 0.00006, -0.000024, 0.000046, 0.000087]}
gripper: {length: 0.1034, stroke: 0.08, mass: 0.73, radius: 0.03, xyz: [0, 0, 0.107], rpy: [0, 0, 45]}
