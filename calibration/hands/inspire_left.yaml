source: >-
  Inspire Robots' RH56 hand, by the figures in dexsuite/dex-urdf: joint origins, ranges, couplings and fingertips.
  Estimates: the mass, the pads and the fingers' radius. Speeds are those of Inspire's table for the RH56DFX.
side: left
mass: 0.54
finger_radius: 0.0074
joints:
  - {name: index_proximal_joint, parent: -1, xyz: [-0.000285, -0.032268, 0.13653], rpy: [-92, 0, 179.9998],
     axis: [0, 0, -1], range: [0, 84.225], speed: 260}
  - {name: index_intermediate_joint, parent: 0, xyz: [-0.002614, -0.032026, -0.001], rpy: [0, 0, 0], axis: [0, 0, -1],
     range: [-2.604, 89.381], mimics: [index_proximal_joint, 1.06399, -2.60409]}
  - {name: middle_proximal_joint, parent: -1, xyz: [-0.000285, -0.01295, 0.1371], rpy: [-90, 0, 179.9998],
     axis: [0, 0, -1], range: [0, 84.225], speed: 260}
  - {name: middle_intermediate_joint, parent: 2, xyz: [-0.002423, -0.032041, -0.001], rpy: [0, 0, 0],
     axis: [0, 0, -1], range: [-2.604, 89.381], mimics: [middle_proximal_joint, 1.06399, -2.60409]}
  - {name: pinky_proximal_joint, parent: -1, xyz: [-0.000285, 0.025488, 0.13571], rpy: [-84, 0, 179.9998],
     axis: [0, 0, -1], range: [0, 84.225], speed: 260}
  - {name: pinky_intermediate_joint, parent: 4, xyz: [-0.002423, -0.032041, -0.001], rpy: [0, 0, 0], axis: [0, 0, -1],
     range: [-2.604, 89.381], mimics: [pinky_proximal_joint, 1.06399, -2.60409]}
  - {name: ring_proximal_joint, parent: -1, xyz: [-0.000285, 0.006287, 0.13691], rpy: [-87, 0, 179.9998],
     axis: [0, 0, -1], range: [0, 84.225], speed: 260}
  - {name: ring_intermediate_joint, parent: 6, xyz: [-0.002423, -0.032041, -0.001], rpy: [0, 0, 0], axis: [0, 0, -1],
     range: [-2.604, 89.381], mimics: [ring_proximal_joint, 1.06399, -2.60409]}
  - {name: thumb_proximal_yaw_joint, parent: -1, xyz: [0.01696, -0.02045, 0.0691], rpy: [0.0002, 0, -89.9999],
     axis: [0, 0, 1], range: [0, 74.943], speed: 107}
  - {name: thumb_proximal_pitch_joint, parent: 8, xyz: [0.009987, 0.009824, -0.0089], rpy: [-90.0002, 0, 9.7053],
     axis: [0, 0, -1], range: [0, 34.377], speed: 70}
  - {name: thumb_intermediate_joint, parent: 9, xyz: [0.04407, -0.034553, -0.0008], rpy: [0, 0, 0], axis: [0, 0, -1],
     range: [0, 45.837], mimics: [thumb_proximal_pitch_joint, 1.334, 0]}
  - {name: thumb_distal_joint, parent: 10, xyz: [0.020248, -0.010156, -0.0012], rpy: [0, 0, 0], axis: [0, 0, -1],
     range: [0, 22.918], mimics: [thumb_proximal_pitch_joint, 0.667, 0]}
tips:
  - {joint: 11, xyz: [0.0202, -0.014, -0.006], pad: 0.002}
  - {joint: 1, xyz: [-0.0008, -0.045, -0.005], pad: 0.002}
  - {joint: 3, xyz: [-0.001, -0.048, -0.005], pad: 0.002}
  - {joint: 7, xyz: [-0.0008, -0.045, -0.005], pad: 0.002}
  - {joint: 5, xyz: [-0.0008, -0.037, -0.005], pad: 0.002}
