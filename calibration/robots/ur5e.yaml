source: >-
  Universal Robots' description of the UR5e (UniversalRobots/Universal_Robots_ROS2_Description): link origins, limits,
  masses and centres of mass. It states no limit on acceleration. Inertias treat each link as a cylinder. The gripper
  is a WSG 50 with the original UMI's fingers. Estimates: its mass, and the capsules' radii.
joints:
  - {name: shoulder_pan, xyz: [0, 0, 0.1625], rpy: [0, 0, 0], home: 0,
     range: [-360, 360], speed: 180, torque: 150, radius: 0.06,
     mass: 3.761, centre: [0, -0.00193, -0.02561],
     inertia: [0.01027, 0.01027, 0.00666, 0, 0, 0]}
  - {name: shoulder_lift, xyz: [0, 0, 0], rpy: [90, 0, 0], home: -90,
     range: [-360, 360], speed: 180, torque: 150, radius: 0.055,
     mass: 8.058, centre: [-0.2125, 0, 0.11336],
     inertia: [0.0151, 0.1339, 0.1339, 0, 0, 0]}
  - {name: elbow, xyz: [-0.425, 0, 0], rpy: [0, 0, 0], home: 110,
     range: [-180, 180], speed: 180, torque: 150, radius: 0.04,
     mass: 2.846, centre: [-0.2422, 0, 0.0265],
     inertia: [0.0041, 0.0312, 0.0312, 0, 0, 0]}
  - {name: wrist_1, xyz: [-0.3922, 0, 0.1333], rpy: [0, 0, 0], home: -150,
     range: [-360, 360], speed: 180, torque: 28, radius: 0.04,
     mass: 1.37, centre: [0, -0.01634, -0.0018],
     inertia: [0.00256, 0.00256, 0.00219, 0, 0, 0]}
  - {name: wrist_2, xyz: [0, -0.0997, 0], rpy: [90, 0, 0], home: -90,
     range: [-360, 360], speed: 180, torque: 28, radius: 0.04,
     mass: 1.3, centre: [0, 0.01634, -0.0018],
     inertia: [0.00256, 0.00256, 0.00219, 0, 0, 0]}
  - {name: wrist_3, xyz: [0, 0.0996, 0], rpy: [90, 180, 180], home: 0,
     range: [-360, 360], speed: 180, torque: 28, radius: 0.04,
     mass: 0.365, centre: [0, 0, -0.001159],
     inertia: [0.000099, 0.000099, 0.00013, 0, 0, 0]}
gripper: {length: 0.235, stroke: 0.11, mass: 1.5, radius: 0.04}
