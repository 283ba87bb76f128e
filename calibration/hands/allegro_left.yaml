source: >-
  Wonik Robotics' Allegro Hand, by the figures in dexsuite/dex-urdf: joint origins, ranges, couplings and fingertips.
  The joints' names are Wonik's own (simlabrobotics/allegro_hand_ros_v4), in which 0 to 3 are the index finger's.
  Estimates: the mass, the pads and the fingers' radius. That file does not have its true speeds.
side: left
mass: 0.973
finger_radius: 0.015
joints:
  - {name: joint_8.0, parent: -1, xyz: [0, 0.0435, -0.001542], rpy: [-5, 0, 0], axis: [0, 0, 1],
     range: [-26.929, 26.929]}
  - {name: joint_9.0, parent: 0, xyz: [0, 0, 0.0164], rpy: [0, 0, 0], axis: [0, 1, 0], range: [-11.23, 92.246]}
  - {name: joint_10.0, parent: 1, xyz: [0, 0, 0.054], rpy: [0, 0, 0], axis: [0, 1, 0], range: [-9.969, 97.918]}
  - {name: joint_11.0, parent: 2, xyz: [0, 0, 0.0384], rpy: [0, 0, 0], axis: [0, 1, 0], range: [-13.006, 92.705]}
  - {name: joint_12.0, parent: -1, xyz: [-0.0182, -0.019333, -0.045987], rpy: [-180, -85, -90], axis: [1, 0, 0],
     range: [15.069, 79.985]}
  - {name: joint_13.0, parent: 4, xyz: [-0.027, 0.005, 0.0399], rpy: [0, 0, 0], axis: [0, 0, -1],
     range: [-6.016, 66.635]}
  - {name: joint_14.0, parent: 5, xyz: [0, 0, 0.0177], rpy: [0, 0, 0], axis: [0, 1, 0], range: [-10.829, 94.194]}
  - {name: joint_15.0, parent: 6, xyz: [0, 0, 0.0514], rpy: [0, 0, 0], axis: [0, 1, 0], range: [-9.282, 98.491]}
  - {name: joint_4.0, parent: -1, xyz: [0, 0, 0.0007], rpy: [0, 0, 0], axis: [0, 0, 1], range: [-26.929, 26.929]}
  - {name: joint_5.0, parent: 8, xyz: [0, 0, 0.0164], rpy: [0, 0, 0], axis: [0, 1, 0], range: [-11.23, 92.246]}
  - {name: joint_6.0, parent: 9, xyz: [0, 0, 0.054], rpy: [0, 0, 0], axis: [0, 1, 0], range: [-9.969, 97.918]}
  - {name: joint_7.0, parent: 10, xyz: [0, 0, 0.0384], rpy: [0, 0, 0], axis: [0, 1, 0], range: [-13.006, 92.705]}
  - {name: joint_0.0, parent: -1, xyz: [0, -0.0435, -0.001542], rpy: [5, 0, 0], axis: [0, 0, 1],
     range: [-26.929, 26.929]}
  - {name: joint_1.0, parent: 12, xyz: [0, 0, 0.0164], rpy: [0, 0, 0], axis: [0, 1, 0], range: [-11.23, 92.246]}
  - {name: joint_2.0, parent: 13, xyz: [0, 0, 0.054], rpy: [0, 0, 0], axis: [0, 1, 0], range: [-9.969, 97.918]}
  - {name: joint_3.0, parent: 14, xyz: [0, 0, 0.0384], rpy: [0, 0, 0], axis: [0, 1, 0], range: [-13.006, 92.705]}
tips:
  - {joint: 7, xyz: [0, 0, 0.0543], pad: 0.002}
  - {joint: 15, xyz: [0, 0, 0.0387], pad: 0.002}
  - {joint: 11, xyz: [0, 0, 0.0387], pad: 0.002}
  - {joint: 3, xyz: [0, 0, 0.0387], pad: 0.002}
