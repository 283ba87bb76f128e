source: >-
  Shadow Robot's Dexterous Hand, with its forearm and wrist, by the figures in dexsuite/dex-urdf: joint origins,
  ranges, couplings and fingertips. Estimates: the mass, the pads and the fingers' radius. The speeds are that file's.
side: right
mass: 4.37
finger_radius: 0.0074
joints:
  - {name: WRJ2, parent: -1, xyz: [0.01, 0, 0.21301], rpy: [0, 0, 89.9996], axis: [0, 1, 0], range: [-30, 10],
     speed: 114.59}
  - {name: WRJ1, parent: 0, xyz: [0, 0, 0.034], rpy: [0, 0, 0], axis: [1, 0, 0], range: [-40, 28], speed: 114.59}
  - {name: FFJ4, parent: 1, xyz: [0.033, 0, 0.095], rpy: [0, 0, 0], axis: [0, -1, 0], range: [-20, 20], speed: 114.59}
  - {name: FFJ3, parent: 2, xyz: [0, 0, 0], rpy: [0, 0, 0], axis: [1, 0, 0], range: [-15, 90], speed: 114.59}
  - {name: FFJ2, parent: 3, xyz: [0, 0, 0.045], rpy: [0, 0, 0], axis: [1, 0, 0], range: [0, 90], speed: 114.59}
  - {name: FFJ1, parent: 4, xyz: [0, 0, 0.025], rpy: [0, 0, 0], axis: [1, 0, 0], range: [0, 90], speed: 114.59}
  - {name: LFJ5, parent: 1, xyz: [-0.033, 0, 0.02071], rpy: [0, -54.9982, 0], axis: [1, 0, 0], range: [0, 45],
     speed: 114.59}
  - {name: LFJ4, parent: 6, xyz: [0.053973, 0, 0.037795], rpy: [0, 54.9982, 0], axis: [0, 1, 0], range: [-20, 20],
     speed: 114.59}
  - {name: LFJ3, parent: 7, xyz: [0, 0, 0], rpy: [0, 0, 0], axis: [1, 0, 0], range: [-15, 90], speed: 114.59}
  - {name: LFJ2, parent: 8, xyz: [0, 0, 0.045], rpy: [0, 0, 0], axis: [1, 0, 0], range: [0, 90], speed: 114.59}
  - {name: LFJ1, parent: 9, xyz: [0, 0, 0.025], rpy: [0, 0, 0], axis: [1, 0, 0], range: [0, 90], speed: 114.59}
  - {name: MFJ4, parent: 1, xyz: [0.011, 0, 0.099], rpy: [0, 0, 0], axis: [0, -1, 0], range: [-20, 20], speed: 114.59}
  - {name: MFJ3, parent: 11, xyz: [0, 0, 0], rpy: [0, 0, 0], axis: [1, 0, 0], range: [-15, 90], speed: 114.59}
  - {name: MFJ2, parent: 12, xyz: [0, 0, 0.045], rpy: [0, 0, 0], axis: [1, 0, 0], range: [0, 90], speed: 114.59}
  - {name: MFJ1, parent: 13, xyz: [0, 0, 0.025], rpy: [0, 0, 0], axis: [1, 0, 0], range: [0, 90], speed: 114.59}
  - {name: RFJ4, parent: 1, xyz: [-0.011, 0, 0.095], rpy: [0, 0, 0], axis: [0, 1, 0], range: [-20, 20], speed: 114.59}
  - {name: RFJ3, parent: 15, xyz: [0, 0, 0], rpy: [0, 0, 0], axis: [1, 0, 0], range: [-15, 90], speed: 114.59}
  - {name: RFJ2, parent: 16, xyz: [0, 0, 0.045], rpy: [0, 0, 0], axis: [1, 0, 0], range: [0, 90], speed: 114.59}
  - {name: RFJ1, parent: 17, xyz: [0, 0, 0.025], rpy: [0, 0, 0], axis: [1, 0, 0], range: [0, 90], speed: 114.59}
  - {name: THJ5, parent: 1, xyz: [0.034, -0.00858, 0.029], rpy: [-45, 0, -90], axis: [0, 0, -1], range: [-60, 60],
     speed: 229.18}
  - {name: THJ4, parent: 19, xyz: [0, 0, 0], rpy: [0, 0, 0], axis: [0, 1, 0], range: [0, 70], speed: 229.18}
  - {name: THJ3, parent: 20, xyz: [0, 0, 0.038], rpy: [0, 0, 0], axis: [0, 1, 0], range: [-12, 12], speed: 229.18}
  - {name: THJ2, parent: 21, xyz: [0, 0, 0], rpy: [0, 0, 0], axis: [1, 0, 0], range: [-40, 40], speed: 114.59}
  - {name: THJ1, parent: 22, xyz: [0, 0, 0.032], rpy: [0, 0, 0], axis: [1, 0, 0], range: [-15, 90], speed: 229.18}
tips:
  - {joint: 23, xyz: [0, 0, 0.0275], pad: 0.0075}
  - {joint: 5, xyz: [0, 0, 0.026], pad: 0.006}
  - {joint: 14, xyz: [0, 0, 0.026], pad: 0.006}
  - {joint: 18, xyz: [0, 0, 0.026], pad: 0.006}
  - {joint: 10, xyz: [0, 0, 0.026], pad: 0.006}
