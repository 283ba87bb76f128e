source: >-
  Carnegie Mellon's LEAP Hand, by the figures in dexsuite/dex-urdf: joint origins, ranges, couplings and fingertips.
  Estimates: the mass, the pads and the fingers' radius. The speeds are that file's.
side: left
mass: 0.744
finger_radius: 0.015
joints:
  - {name: "1", parent: -1, xyz: [0.007199, -0.0307, 0.0875], rpy: [89.9996, 0, 0], axis: [0, 0, -1],
     range: [-17.991, 127.77], speed: 485.87}
  - {name: "0", parent: 0, xyz: [-0.0122, 0.0381, 0.0145], rpy: [-89.9996, 0, 89.9996], axis: [0, 0, -1],
     range: [-59.989, 59.989], speed: 485.87}
  - {name: "2", parent: 1, xyz: [0.015, 0.0143, -0.013], rpy: [89.9996, -89.9996, 0], axis: [0, 0, -1],
     range: [-28.992, 108.003], speed: 485.87}
  - {name: "3", parent: 2, xyz: [0, -0.0361, 0.0002], rpy: [0, 0, 0], axis: [0, 0, -1], range: [-20.97, 116.998],
     speed: 485.87}
  - {name: "12", parent: -1, xyz: [0.010099, -0.035, 0.0252], rpy: [0, 0, 0], axis: [0, 0, -1],
     range: [-119.977, 19.996], speed: 485.87}
  - {name: "13", parent: 4, xyz: [0, -0.0143, -0.013], rpy: [-89.9996, -89.9996, 0], axis: [0, 0, -1],
     range: [-139.974, 26.929], speed: 485.87}
  - {name: "14", parent: 5, xyz: [0, 0.0145, -0.017], rpy: [-89.9996, 0, 0], axis: [0, 0, -1],
     range: [-68.755, 108.862], speed: 485.87}
  - {name: "15", parent: 6, xyz: [0, 0.0466, 0.0002], rpy: [0, 0, 179.9998], axis: [0, 0, -1],
     range: [-76.776, 107.716], speed: 485.87}
  - {name: "5", parent: -1, xyz: [0.007199, 0.0147, 0.0875], rpy: [89.9996, 0, 0], axis: [0, 0, -1],
     range: [-17.991, 127.77], speed: 485.87}
  - {name: "4", parent: 8, xyz: [-0.0122, 0.0381, 0.0145], rpy: [-89.9996, 0, 89.9996], axis: [0, 0, -1],
     range: [-59.989, 59.989], speed: 485.87}
  - {name: "6", parent: 9, xyz: [0.015, 0.0143, -0.013], rpy: [89.9996, -89.9996, 0], axis: [0, 0, -1],
     range: [-28.992, 108.003], speed: 485.87}
  - {name: "7", parent: 10, xyz: [0, -0.0361, 0.0002], rpy: [0, 0, 0], axis: [0, 0, -1], range: [-20.97, 116.998],
     speed: 485.87}
  - {name: "9", parent: -1, xyz: [0.007199, 0.0601, 0.0875], rpy: [89.9996, 0, 0], axis: [0, 0, -1],
     range: [-17.991, 127.77], speed: 485.87}
  - {name: "8", parent: 12, xyz: [-0.0122, 0.0381, 0.0145], rpy: [-89.9996, 0, 89.9996], axis: [0, 0, -1],
     range: [-59.989, 59.989], speed: 485.87}
  - {name: "10", parent: 13, xyz: [0.015, 0.0143, -0.013], rpy: [89.9996, -89.9996, 0], axis: [0, 0, -1],
     range: [-28.992, 108.003], speed: 485.87}
  - {name: "11", parent: 14, xyz: [0, -0.03609, 0.0002], rpy: [0, 0, 0], axis: [0, 0, -1], range: [-20.97, 116.998],
     speed: 485.87}
tips:
  - {joint: 7, xyz: [0, -0.06, -0.015], pad: 0.0027}
  - {joint: 3, xyz: [0, -0.048, 0.015], pad: 0.0029}
  - {joint: 11, xyz: [0, -0.048, 0.015], pad: 0.0029}
  - {joint: 15, xyz: [0, -0.048, 0.015], pad: 0.0029}
