source: >-
  Trossen's description of the six-joint ViperX 300 (Interbotix/interbotix_ros_manipulators, vx300s): link origins,
  limits, inertias and the gripper, whose mass is in the last link's. It states no limit on acceleration. Estimates:
  the capsules' radii.
joints:
  - {name: waist, xyz: [0, 0, 0.079], rpy: [0, 0, 0], home: 0,
     range: [-180, 180], speed: 180, torque: 10, radius: 0.045,
     mass: 0.7986, centre: [0.000259, -0.000003, 0.011613],
     inertia: [0.001138, 0.000939, 0.001201, 0, -0.000006, 0]}
  - {name: shoulder, xyz: [0, 0, 0.04805], rpy: [0, 0, 0], axis: [0, 1, 0], home: -25,
     range: [-106, 72], speed: 180, torque: 20, radius: 0.03,
     mass: 0.7926, centre: [0.020695, 0, 0.226459],
     inertia: [0.008937, 0.008925, 0.000936, 0, -0.001201, 0]}
  - {name: elbow, xyz: [0.05955, 0, 0.3], rpy: [0, 0, 0], axis: [0, 1, 0], home: 25,
     range: [-101, 92], speed: 180, torque: 15, radius: 0.025,
     mass: 0.3222, centre: [0.105723, 0, 0],
     inertia: [0.000152, 0.001342, 0.001441, -0.000019, -0.000008, 0.000001]}
  - {name: forearm_roll, xyz: [0.2, 0, 0], rpy: [0, 0, 0], axis: [1, 0, 0], home: 0,
     range: [-180, 180], speed: 180, torque: 2, radius: 0.025,
     mass: 0.4148, centre: [0.051348, 0.006805, 0],
     inertia: [0.000175, 0.000527, 0.000591, 0.000085, 0, 0]}
  - {name: wrist_angle, xyz: [0.1, 0, 0], rpy: [0, 0, 0], axis: [0, 1, 0], home: 50,
     range: [-107, 128], speed: 180, torque: 5, radius: 0.025,
     mass: 0.1154, centre: [0.046743, -0.000008, 0.010565],
     inertia: [0.000045, 0.000046, 0.000053, 0, -0.000004, 0]}
  - {name: wrist_rotate, xyz: [0.069744, 0, 0], rpy: [0, 0, 0], axis: [1, 0, 0], home: 0,
     range: [-180, 180], speed: 180, torque: 1, radius: 0.025,
     mass: 0.3263, centre: [0.049451, 0, 0.00309],
     inertia: [0.000387, 0.000332, 0.000521, 0, 0.00003, 0]}
gripper: {length: 0.1072, stroke: 0.072, mass: 0, radius: 0.025, rpy: [-90, 0, -90]}
