source: >-
  UFACTORY's description of the xArm7, as example-robot-data carries it: link origins, limits and inertias. Estimates:
  the acceleration limit, the capsules' radii, and the gripper, which is UFACTORY's own.
joints:
  - {name: joint1, xyz: [0, 0, 0.267], rpy: [0, 0, 0], home: 0,
     range: [-360, 360], speed: 180, acceleration: 1145, torque: 50, radius: 0.055,
     mass: 2.382, centre: [-0.0002, 0.02905, -0.01233],
     inertia: [0.005691, 0.004957, 0.003317, -0.000016, 0.000005, -0.000873]}
  - {name: joint2, xyz: [0, 0, 0], rpy: [-90, 0, 0], home: -15,
     range: [-117.97, 120], speed: 180, acceleration: 1145, torque: 50, radius: 0.05,
     mass: 1.869, centre: [0.00022, -0.12856, 0.01735],
     inertia: [0.009599, 0.003825, 0.007566, 0.000002, 0.000006, -0.003172]}
  - {name: joint3, xyz: [0, -0.293, 0], rpy: [90, 0, 0], home: 0,
     range: [-360, 360], speed: 180, acceleration: 1145, torque: 30, radius: 0.05,
     mass: 1.6383, centre: [0.0466, -0.02463, -0.00768],
     inertia: [0.00311, 0.002645, 0.002662, 0.000308, -0.000585, 0.000339]}
  - {name: joint4, xyz: [0.0525, 0, 0], rpy: [90, 0, 0], home: 45,
     range: [-11, 225], speed: 180, acceleration: 1145, torque: 30, radius: 0.045,
     mass: 1.7269, centre: [0.07047, -0.11575, 0.012],
     inertia: [0.005889, 0.003597, 0.005432, 0.001371, 0.000881, -0.001762]}
  - {name: joint5, xyz: [0.0775, -0.3425, 0], rpy: [90, 0, 0], home: 0,
     range: [-360, 360], speed: 180, acceleration: 1145, torque: 30, radius: 0.04,
     mass: 1.3203, centre: [-0.00032, 0.01604, -0.026],
     inertia: [0.005347, 0.004978, 0.001362, 0.000015, 0, -0.000221]}
  - {name: joint6, xyz: [0, 0, 0], rpy: [90, 0, 0], home: 25,
     range: [-97, 180], speed: 180, acceleration: 1145, torque: 20, radius: 0.04,
     mass: 1.325, centre: [0.06469, 0.03278, 0.02141],
     inertia: [0.001474, 0.001904, 0.002365, -0.000488, 0.000295, 0.000147]}
  - {name: joint7, xyz: [0.076, 0.097, 0], rpy: [-90, 0, 0], home: 0,
     range: [-360, 360], speed: 180, acceleration: 1145, torque: 20, radius: 0.04,
     mass: 0.17, centre: [0, -0.00677, -0.01098],
     inertia: [0.000093, 0.000059, 0.000132, 0, 0, -0.000004]}
gripper: {length: 0.172, stroke: 0.086, mass: 0.8, radius: 0.035, rpy: [0, 0, 90]}
