source: >-
  The Robot Studio's description of the SO-101, as example-robot-data carries it: link origins, ranges, inertias and
  the tool point. That file's speeds and torques are placeholders. Estimates: speed and torque, for Feetech STS3215
  servos on 7.4 V; the stroke; the capsules' radii.
joints:
  - {name: shoulder_pan, xyz: [0.038835, 0, 0.0624], rpy: [180, 0, -180], home: 0,
     range: [-110, 110], speed: 250, torque: 1.6, radius: 0.025,
     mass: 0.1, centre: [-0.03076, -0.000017, -0.025271],
     inertia: [0.000084, 0.000081, 0.000024, 0, -0.000001, 0]}
  - {name: shoulder_lift, xyz: [-0.030399, -0.018278, -0.0542], rpy: [90, -90, 180], home: -10,
     range: [-100, 100], speed: 250, torque: 1.6, radius: 0.02,
     mass: 0.103, centre: [-0.089847, -0.008382, 0.018409],
     inertia: [0.000041, 0.000147, 0.000142, -0.00002, 0, 0]}
  - {name: elbow_flex, xyz: [-0.11257, -0.028, 0], rpy: [0, 0, 90], home: 25,
     range: [-96.83, 96.83], speed: 250, torque: 1.6, radius: 0.02,
     mass: 0.104, centre: [-0.09807, 0.003244, 0.018283],
     inertia: [0.000029, 0.00016, 0.000145, 0.000007, 0.000001, 0]}
  - {name: wrist_flex, xyz: [-0.1349, 0.0052, 0], rpy: [0, 0, -90], home: 35,
     range: [-95, 95], speed: 250, torque: 1.6, radius: 0.02,
     mass: 0.079, centre: [-0.000103, -0.038614, 0.028116],
     inertia: [0.000037, 0.000025, 0.000021, 0, 0, 0.000004]}
  - {name: wrist_roll, xyz: [0, -0.0611, 0.0181], rpy: [90, 2.79, 180], home: 90,
     range: [-157.21, 162.79], speed: 250, torque: 1.6, radius: 0.015,
     mass: 0.099, centre: [0.002445, 0.000158, -0.02861],
     inertia: [0.000043, 0.000061, 0.00004, 0, -0.000001, 0]}
gripper: {length: 0.098127, stroke: 0.08, mass: 0, radius: 0.015, xyz: [-0.0079, -0.000218, 0], rpy: [180, 0, 180]}
