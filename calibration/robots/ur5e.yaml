source: >-
  Universal Robots' published description of the UR5e (Universal_Robots_ROS2_Description): link origins, limits,
  masses and centres of mass. Inertias treat each link as a cylinder. The gripper is a WSG 50 with the original
  UMI's fingers; its mass and centre of mass are estimates.
joints:  # Each turns about its own z. Metres, degrees, degrees a second, newton metres, kilograms.
  - {name: shoulder_pan, xyz: [0, 0, 0.1625], rpy: [0, 0, 0], range: [-360, 360], speed: 180, torque: 150,
     mass: 3.761, centre: [0, -0.00193, -0.02561], inertia: [0.01027, 0.01027, 0.00666], home: 0}
  - {name: shoulder_lift, xyz: [0, 0, 0], rpy: [90, 0, 0], range: [-360, 360], speed: 180, torque: 150,
     mass: 8.058, centre: [-0.2125, 0, 0.11336], inertia: [0.0151, 0.1339, 0.1339], home: -90}
  - {name: elbow, xyz: [-0.425, 0, 0], rpy: [0, 0, 0], range: [-180, 180], speed: 180, torque: 150,
     mass: 2.846, centre: [-0.2422, 0, 0.0265], inertia: [0.0041, 0.0312, 0.0312], home: 110}
  - {name: wrist_1, xyz: [-0.3922, 0, 0.1333], rpy: [0, 0, 0], range: [-360, 360], speed: 180, torque: 28,
     mass: 1.37, centre: [0, -0.01634, -0.0018], inertia: [0.00256, 0.00256, 0.00219], home: -150}
  - {name: wrist_2, xyz: [0, -0.0997, 0], rpy: [90, 0, 0], range: [-360, 360], speed: 180, torque: 28,
     mass: 1.3, centre: [0, 0.01634, -0.0018], inertia: [0.00256, 0.00256, 0.00219], home: -90}
  - {name: wrist_3, xyz: [0, 0.0996, 0], rpy: [90, 180, 180], range: [-360, 360], speed: 180, torque: 28,
     mass: 0.365, centre: [0, 0, -0.001159], inertia: [0.000099, 0.000099, 0.00013], home: 0}
gripper: {length: 0.235, stroke: 0.11, mass: 1.5, centre: [0, 0, 0.06]}
