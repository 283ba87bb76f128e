source: >-
  Unitree's description of the G1 with 29 joints, as example-robot-data carries it: link origins, ranges, speeds,
  torques and inertias. It stands still, and its base is its pelvis. Estimates: the pelvis's height; the capsules'
  radii; the grippers, which stand in for its hands.
above_floor: 0.79
shared: 3
joints:
  - {name: waist_yaw_joint, xyz: [0, 0, 0], rpy: [0, 0, 0], mass: 0.214, centre: [0.003494, 0.000233, 0.018034],
     inertia: [0.000107, 0.000104, 0.000162, 0.000003, -0.000008, 0], radius: 0.07, home: 0, range: [-150, 150],
     speed: 1833.46, torque: 88}
  - {name: waist_roll_joint, xyz: [-0.003964, 0, 0.044], rpy: [0, 0, 0], mass: 0.086, centre: [0, 0.000023, 0],
     inertia: [0.000007, 0.000006, 0.000008, 0, 0, 0], radius: 0.07, home: 0, axis: [1, 0, 0],
     range: [-29.794, 29.794], speed: 1718.87, torque: 35}
  - {name: waist_pitch_joint, xyz: [0, 0, 0], rpy: [0, 0, 0], mass: 11.336, centre: [0.022215, 0.045443, 0.16415],
     inertia: [0.208717, 0.182084, 0.117073, -0.023493, 0.021674, 0.024119], radius: 0.07, home: 0, axis: [0, 1, 0],
     range: [-29.794, 29.794], speed: 1718.87, torque: 35}
  - {name: right_shoulder_pitch_joint, xyz: [0.003956, -0.10021, 0.24778], rpy: [-16.0033, 0.0031, 0.011],
     mass: 0.718, centre: [0, -0.035892, -0.011628],
     inertia: [0.000429, 0.000453, 0.000423, 0.000009, 0.000006, -0.000023], radius: 0.03, home: -20, axis: [0, 1, 0],
     range: [-176.998, 153.003], speed: 2119.94, torque: 25}
  - {name: right_shoulder_roll_joint, xyz: [0, -0.038, -0.013831], rpy: [15.9998, 0, 0], mass: 0.643,
     centre: [-0.000227, -0.00727, -0.063243], inertia: [0.000618, 0.000691, 0.000389, 0.000001, 0.000009, 0.000005],
     radius: 0.03, home: -15, axis: [1, 0, 0], range: [-129.001, 90.997], speed: 2119.94, torque: 25}
  - {name: right_shoulder_yaw_joint, xyz: [0, -0.00624, -0.1032], rpy: [0, 0, 0], mass: 0.734,
     centre: [0.010773, 0.002949, -0.072009], inertia: [0.000999, 0.001061, 0.000435, -0.000008, 0.000141, 0.000029],
     radius: 0.03, home: 0, range: [-150, 150], speed: 2119.94, torque: 25}
  - {name: right_elbow_joint, xyz: [0.015783, 0, -0.080518], rpy: [0, 0, 0], mass: 0.6,
     centre: [0.064956, -0.004454, -0.010062], inertia: [0.000289, 0.000415, 0.00042, -0.000065, 0.000017, 0.000006],
     radius: 0.03, home: 20, axis: [0, 1, 0], range: [-60, 120], speed: 2119.94, torque: 25}
  - {name: right_wrist_roll_joint, xyz: [0.1, -0.001888, -0.01], rpy: [0, 0, 0], mass: 0.085,
     centre: [0.017139, -0.000538, 0], inertia: [0.000048, 0.000037, 0.000055, 0.000004, 0, 0], radius: 0.03, home: 0,
     axis: [1, 0, 0], range: [-113, 113], speed: 2119.94, torque: 25}
  - {name: right_wrist_pitch_joint, xyz: [0.038, 0, 0], rpy: [0, 0, 0], mass: 0.484,
     centre: [0.023, 0.001117, -0.001117], inertia: [0.000166, 0.00043, 0.00043, 0.000012, 0.000012, -0.000001],
     radius: 0.03, home: 10, axis: [0, 1, 0], range: [-92.5, 92.5], speed: 1260.51, torque: 5}
  - {name: right_wrist_yaw_joint, xyz: [0.046, 0, 0], rpy: [0, 0, 0], mass: 0.255,
     centre: [0.070824, -0.000192, 0.001617], inertia: [0.00015, 0.000643, 0.00056, -0.000038, -0.000003, -0.000004],
     radius: 0.03, home: 0, range: [-92.5, 92.5], speed: 1260.51, torque: 5}
gripper: {length: 0.14, stroke: 0.09, mass: 0.55, radius: 0.03, xyz: [0.0415, 0, 0], rpy: [-90, 0, -90]}
left:
  joints:
    - {name: left_shoulder_pitch_joint, xyz: [0.003956, 0.10022, 0.24778], rpy: [16.0033, 0.0031, -0.011],
       mass: 0.718, centre: [0, 0.035892, -0.011628],
       inertia: [0.000429, 0.000453, 0.000423, -0.000009, 0.000006, 0.000023], radius: 0.03, home: -20,
       axis: [0, 1, 0], range: [-176.998, 153.003], speed: 2119.94, torque: 25}
    - {name: left_shoulder_roll_joint, xyz: [0, 0.038, -0.013831], rpy: [-15.9998, 0, 0], mass: 0.643,
       centre: [-0.000227, 0.00727, -0.063243],
       inertia: [0.000618, 0.000691, 0.000389, -0.000001, 0.000009, -0.000005], radius: 0.03, home: 15,
       axis: [1, 0, 0], range: [-90.997, 129.001], speed: 2119.94, torque: 25}
    - {name: left_shoulder_yaw_joint, xyz: [0, 0.00624, -0.1032], rpy: [0, 0, 0], mass: 0.734,
       centre: [0.010773, -0.002949, -0.072009],
       inertia: [0.000999, 0.001061, 0.000435, 0.000008, 0.000141, -0.000029], radius: 0.03, home: 0,
       range: [-150, 150], speed: 2119.94, torque: 25}
    - {name: left_elbow_joint, xyz: [0.015783, 0, -0.080518], rpy: [0, 0, 0], mass: 0.6,
       centre: [0.064956, 0.004454, -0.010062], inertia: [0.000289, 0.000415, 0.00042, 0.000065, 0.000017, -0.000006],
       radius: 0.03, home: 20, axis: [0, 1, 0], range: [-60, 120], speed: 2119.94, torque: 25}
    - {name: left_wrist_roll_joint, xyz: [0.1, 0.001888, -0.01], rpy: [0, 0, 0], mass: 0.085,
       centre: [0.017139, 0.000538, 0], inertia: [0.000048, 0.000037, 0.000055, -0.000004, 0, 0], radius: 0.03,
       home: 0, axis: [1, 0, 0], range: [-113, 113], speed: 2119.94, torque: 25}
    - {name: left_wrist_pitch_joint, xyz: [0.038, 0, 0], rpy: [0, 0, 0], mass: 0.484,
       centre: [0.023, -0.001117, -0.001117], inertia: [0.000166, 0.00043, 0.00043, -0.000012, 0.000012, 0.000001],
       radius: 0.03, home: 10, axis: [0, 1, 0], range: [-92.5, 92.5], speed: 1260.51, torque: 5}
    - {name: left_wrist_yaw_joint, xyz: [0.046, 0, 0], rpy: [0, 0, 0], mass: 0.255,
       centre: [0.070824, 0.000192, 0.001617], inertia: [0.00015, 0.000643, 0.00056, 0.000038, -0.000003, 0.000004],
       radius: 0.03, home: 0, range: [-92.5, 92.5], speed: 1260.51, torque: 5}
  gripper: {length: 0.14, stroke: 0.09, mass: 0.55, radius: 0.03, xyz: [0.0415, 0, 0], rpy: [-90, 0, -90]}
