source: >-
  PAL Robotics' description of the TIAGo Pro, as example-robot-data carries it: link origins, ranges, torques,
  inertias and the grippers. The arms' speeds are from pal-robotics/pal_sea_arm.
  Estimates: the radii of the capsules; the stroke; the limits of the base.
above_floor: 0
drive: {kind: holonomic, speed: 1, acceleration: 1, turning: 90, radius: 0.35, top: 0.35}
shared: 1
joints:
  - {name: torso_lift_joint, xyz: [-0.0245, 0, 0.8457], rpy: [0, 0, 0], mass: 11.136,
     centre: [0.332176, 0.194095, -0.18046], inertia: [0.95532, 1.774838, 1.54257, -0.612204, 0.761288, 0.418736],
     radius: 0.08, home: 0.17, slides: true, range: [0, 0.35], speed: 0.04, torque: 2000}
  - {name: arm_right_1_joint, xyz: [0.08976, -0.15918, -0.092008], rpy: [-118.4819, 0, -110.0016], mass: 1.133,
     centre: [0.004392, 0.016184, 0.15576], inertia: [0.00255, 0.002352, 0.000971, 0.000026, 0.000062, -0.000206],
     radius: 0.045, home: 14.81, range: [-270, 30], speed: 111.73, torque: 43}
  - {name: arm_right_2_joint, xyz: [0.03711, 0.02, 0.18], rpy: [-90, 0, -90], mass: 1.044,
     centre: [0.01786, -0.11956, -0.032097], inertia: [0.001502, 0.00088, 0.001602, 0.000113, 0.000011, -0.000158],
     radius: 0.045, home: -70.21, range: [-140, 65], speed: 111.73, torque: 43}
  - {name: arm_right_3_joint, xyz: [0.02, -0.17011, -0.03711], rpy: [90, 0, 0], mass: 1.133,
     centre: [0.016184, -0.004392, 0.13565], inertia: [0.002352, 0.00255, 0.000971, -0.000026, -0.000206, -0.000062],
     radius: 0.045, home: -23.85, range: [-150, 150], speed: 134.65, torque: 26}
  - {name: arm_right_4_joint, xyz: [0.02, -0.03711, 0.15989], rpy: [90, 0, 0], mass: 1.044,
     centre: [-0.01786, 0.11956, -0.032097], inertia: [0.001502, 0.00088, 0.001602, 0.000113, -0.000011, 0.000158],
     radius: 0.045, home: -99.48, range: [-140, 65], speed: 134.65, torque: 26}
  - {name: arm_right_5_joint, xyz: [-0.02, 0.17011, -0.03711], rpy: [90, 0.0913, -180], mass: 0.311,
     centre: [0.000011, -0.027586, 0.067845], inertia: [0.001401, 0.0014, 0.000402, 0, 0, 0.000328], radius: 0.045,
     home: -3.91, range: [-90, 210], speed: 134.65, torque: 26}
  - {name: arm_right_6_joint, xyz: [0, -0.0422, 0.1654], rpy: [-90.0002, 0, 179.9087], mass: 1.346,
     centre: [0.031765, -0.006515, -0.040805], inertia: [0.001099, 0.001165, 0.00119, 0.00013, -0.000006, 0],
     radius: 0.045, home: 21.34, axis: [0, 0, -1], range: [-108, 172], speed: 134.65, torque: 26}
  - {name: arm_right_7_joint, xyz: [0.07, -0.0534, -0.0422], rpy: [90.0002, 0, 0], mass: 0.612,
     centre: [0.000289, -0.000482, 0.065995], inertia: [0.001492, 0.001152, 0.000648, 0, 0.000013, -0.000016],
     radius: 0.045, home: -12.05, range: [-150, 150], speed: 134.65, torque: 26}
gripper: {length: 0.192802, stroke: 0.07, mass: 0, radius: 0.039, rpy: [0, 0, 89.9998]}
left:
  joints:
    - {name: arm_left_1_joint, xyz: [0.08976, 0.15918, -0.092008], rpy: [-118.4819, 0, -69.9983], mass: 1.133,
       centre: [0.004392, 0.016184, 0.15576], inertia: [0.00255, 0.002352, 0.000971, 0.000026, 0.000062, -0.000206],
       radius: 0.045, home: 28.66, range: [-30, 270], speed: 111.73, torque: 43}
    - {name: arm_left_2_joint, xyz: [0.03711, 0.02, 0.18], rpy: [-90, 0, -90], mass: 1.044,
       centre: [0.01786, -0.11956, -0.032097], inertia: [0.001502, 0.00088, 0.001602, 0.000113, 0.000011, -0.000158],
       radius: 0.045, home: -51.64, range: [-140, 65], speed: 111.73, torque: 43}
    - {name: arm_left_3_joint, xyz: [0.02, -0.17011, -0.03711], rpy: [90, 0, 0], mass: 1.133,
       centre: [0.016184, -0.004392, 0.13565],
       inertia: [0.002352, 0.00255, 0.000971, -0.000026, -0.000206, -0.000062], radius: 0.045, home: 25.96,
       range: [-150, 150], speed: 134.65, torque: 26}
    - {name: arm_left_4_joint, xyz: [0.02, -0.03711, 0.15989], rpy: [90, 0, 0], mass: 1.044,
       centre: [-0.01786, 0.11956, -0.032097], inertia: [0.001502, 0.00088, 0.001602, 0.000113, -0.000011, 0.000158],
       radius: 0.045, home: -101.93, range: [-140, 65], speed: 134.65, torque: 26}
    - {name: arm_left_5_joint, xyz: [-0.02, 0.17011, -0.03711], rpy: [90, 0.0913, -180], mass: 0.311,
       centre: [0.000011, -0.027586, 0.067845], inertia: [0.001401, 0.0014, 0.000402, 0, 0, 0.000328], radius: 0.045,
       home: 25.9, range: [-210, 90], speed: 134.65, torque: 26}
    - {name: arm_left_6_joint, xyz: [0, -0.0422, 0.1654], rpy: [-90.0002, 0, 179.9087], mass: 1.346,
       centre: [0.031765, -0.006515, -0.040805], inertia: [0.001099, 0.001165, 0.00119, 0.00013, -0.000006, 0],
       radius: 0.045, home: 32.96, axis: [0, 0, -1], range: [-108, 172], speed: 134.65, torque: 26}
    - {name: arm_left_7_joint, xyz: [0.07, -0.0534, -0.0422], rpy: [90.0002, 0, 0], mass: 0.612,
       centre: [0.000289, -0.000482, 0.065995], inertia: [0.001492, 0.001152, 0.000648, 0, 0.000013, -0.000016],
       radius: 0.045, home: -53.18, range: [-150, 150], speed: 134.65, torque: 26}
  gripper: {length: 0.192802, stroke: 0.07, mass: 0, radius: 0.039, rpy: [0, 0, 89.9998]}
