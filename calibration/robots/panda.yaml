source: >-
  Franka's description of the Panda (frankarobotics/franka_description): link origins, limits and inertias;
  accelerations from libfranka's rate limits. Link 4's products of inertia are left out, since no rigid body has the
  published ones. The gripper is the Franka Hand. Estimates: the capsules' radii.
joints:
  - {name: joint1, xyz: [0, 0, 0.333], rpy: [0, 0, 0], home: 0,
     range: [-166, 166], speed: 124.6, acceleration: 859, torque: 87, radius: 0.06,
     mass: 2.7907, centre: [0.00033, -0.02204, -0.04762],
     inertia: [0.015648, 0.014399, 0.005004, 0.000005, -0.000037, -0.002485]}
  - {name: joint2, xyz: [0, 0, 0], rpy: [-90, 0, 0], home: -10,
     range: [-101, 101], speed: 124.6, acceleration: 430, torque: 87, radius: 0.06,
     mass: 2.542, centre: [0.00038, -0.09211, 0.01908],
     inertia: [0.016624, 0.004625, 0.015451, 0.000031, 0.000008, 0.003559]}
  - {name: joint3, xyz: [0, -0.316, 0], rpy: [90, 0, 0], home: 0,
     range: [-166, 166], speed: 124.6, acceleration: 573, torque: 87, radius: 0.06,
     mass: 2.2513, centre: [0.05152, 0.01696, -0.02971],
     inertia: [0.006317, 0.008663, 0.006578, 0.000973, 0.002925, 0.000935]}
  - {name: joint4, xyz: [0.0825, 0, 0], rpy: [90, 0, 0], home: -150,
     range: [-176, -4], speed: 124.6, acceleration: 716, torque: 87, radius: 0.05,
     mass: 2.2037, centre: [-0.05113, 0.05825, 0.01698],
     inertia: [0.007846, 0.006495, 0.010031, 0, 0, 0]}
  - {name: joint5, xyz: [-0.0825, 0.384, 0], rpy: [-90, 0, 0], home: 0,
     range: [-166, 166], speed: 149.5, acceleration: 859, torque: 12, radius: 0.05,
     mass: 2.2855, centre: [-0.00005, 0.0373, -0.0928],
     inertia: [0.02297, 0.020951, 0.004306, -0.000009, -0.000021, 0.003823]}
  - {name: joint6, xyz: [0, 0, 0], rpy: [90, 0, 0], home: 175,
     range: [-1, 215], speed: 149.5, acceleration: 1146, torque: 12, radius: 0.045,
     mass: 1.353, centre: [0.06572, -0.00371, 0.00153],
     inertia: [0.00088, 0.002778, 0.002867, -0.000215, -0.000119, 0.000013]}
  - {name: joint7, xyz: [0.088, 0, 0], rpy: [90, 0, 0], home: 45,
     range: [-166, 166], speed: 149.5, acceleration: 1146, torque: 12, radius: 0.04,
     mass: 0.3597, centre: [0.00089, -0.00044, 0.05491],
     inertia: [0.000195, 0.000192, 0.000179, 0.000002, 0.000001, -0.000001]}
gripper: {length: 0.1034, stroke: 0.08, mass: 0.73, radius: 0.03, xyz: [0, 0, 0.107], rpy: [0, 0, 45]}
