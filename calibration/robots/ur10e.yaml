source: >-
  Universal Robots' description of the UR10e (UniversalRobots/Universal_Robots_ROS2_Description): link origins, limits
  and inertias. It states no limit on acceleration. The gripper is a WSG 50 with the original UMI's fingers.
  Estimates: its mass, and the capsules' radii.
joints:
  - {name: shoulder_pan, xyz: [0, 0, 0.1807], rpy: [0, 0, 0], home: 0,
     range: [-360, 360], speed: 120, torque: 330, radius: 0.075,
     mass: 7.369, centre: [0.021, -0.027, 0],
     inertia: [0.03408, 0.02156, 0.03529, 0.00425, 0.00002, -0.00008]}
  - {name: shoulder_lift, xyz: [0, 0, 0], rpy: [90, 0, 0], home: -90,
     range: [-360, 360], speed: 120, torque: 330, radius: 0.065,
     mass: 13.051, centre: [-0.2327, 0, 0.158],
     inertia: [0.02814, 0.77068, 0.76943, 0.00005, -0.01561, 0.00002]}
  - {name: elbow, xyz: [-0.6127, 0, 0], rpy: [0, 0, 0], home: 110,
     range: [-180, 180], speed: 180, torque: 150, radius: 0.05,
     mass: 3.989, centre: [-0.33155, 0, 0.068],
     inertia: [0.01014, 0.30928, 0.30646, 0.00008, 0.00916, 0]}
  - {name: wrist_1, xyz: [-0.57155, 0, 0.17415], rpy: [0, 0, 0], home: -150,
     range: [-360, 360], speed: 180, torque: 54, radius: 0.045,
     mass: 2.1, centre: [0, -0.018, 0.007],
     inertia: [0.00296, 0.00258, 0.00222, 0, -0.00001, 0.00024]}
  - {name: wrist_2, xyz: [0, -0.11985, 0], rpy: [90, 0, 0], home: -90,
     range: [-360, 360], speed: 180, torque: 54, radius: 0.045,
     mass: 1.98, centre: [0, 0.018, -0.007],
     inertia: [0.00296, 0.00258, 0.00222, 0, 0.00001, 0.00024]}
  - {name: wrist_3, xyz: [0, 0.11655, 0], rpy: [90, 180, 180], home: 0,
     range: [-360, 360], speed: 180, torque: 54, radius: 0.045,
     mass: 0.615, centre: [0, 0, -0.026],
     inertia: [0.0004, 0.00041, 0.00034, 0, 0, 0]}
gripper: {length: 0.235, stroke: 0.11, mass: 1.5, radius: 0.04}
