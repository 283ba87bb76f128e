source: >-
  Kinova's description of the seven-joint Gen3 (Kinovarobotics/ros_kortex, GEN3_URDF_V12): link origins, inertias
  and torques; speeds and ranges are those of its gen3_macro.xacro.
  Accelerations are its user guide's, read second-hand from roahmlab/RAPTOR. Estimates:
  the capsules' radii, and the gripper, a Robotiq 2F-85.
joints:
  - {name: joint1, xyz: [0, 0, 0.15643], rpy: [180, 0, 0], home: 0,
     speed: 80, acceleration: 298, torque: 39, radius: 0.046,
     mass: 1.3773, centre: [-0.000023, -0.010364, -0.07336],
     inertia: [0.00457, 0.004831, 0.001409, 0.000001, 0.000002, 0.000448]}
  - {name: joint2, xyz: [0, 0.005375, -0.12838], rpy: [90, 0, 0], home: 15,
     range: [-128.3, 128.3], speed: 80, acceleration: 298, torque: 39, radius: 0.046,
     mass: 1.1636, centre: [-0.000044, -0.09958, -0.013278],
     inertia: [0.011088, 0.001072, 0.011255, 0.000005, 0, -0.000691]}
  - {name: joint3, xyz: [0, -0.21038, -0.006375], rpy: [-90, 0, 0], home: 0,
     speed: 80, acceleration: 298, torque: 39, radius: 0.046,
     mass: 1.1636, centre: [-0.000044, -0.006641, -0.117892],
     inertia: [0.010932, 0.011127, 0.001043, 0, -0.000007, 0.000606]}
  - {name: joint4, xyz: [0, 0.006375, -0.21038], rpy: [90, 0, 0], home: 95,
     range: [-147.2, 147.2], speed: 80, acceleration: 298, torque: 39, radius: 0.046,
     mass: 0.9302, centre: [-0.000018, -0.075478, -0.015006],
     inertia: [0.008147, 0.000631, 0.008316, -0.000001, 0, -0.0005]}
  - {name: joint5, xyz: [0, -0.20843, -0.006375], rpy: [-90, 0, 0], home: 0,
     speed: 70, acceleration: 573, torque: 9, radius: 0.036,
     mass: 0.6781, centre: [0.000001, -0.009432, -0.063883],
     inertia: [0.001596, 0.001607, 0.000399, 0, 0, 0.000256]}
  - {name: joint6, xyz: [0, 0.000175, -0.10593], rpy: [90, 0, 0], home: 35,
     range: [-119.7, 119.7], speed: 70, acceleration: 573, torque: 9, radius: 0.036,
     mass: 0.6781, centre: [0.000001, -0.045483, -0.00965],
     inertia: [0.001641, 0.00041, 0.001641, 0, 0, -0.000278]}
  - {name: joint7, xyz: [0, -0.10593, -0.000175], rpy: [-90, 0, 0], home: 90,
     speed: 70, acceleration: 573, torque: 9, radius: 0.036,
     mass: 0.5006, centre: [-0.000281, -0.011402, -0.029798],
     inertia: [0.000587, 0.000369, 0.000609, 0.000003, 0.000003, 0.000118]}
gripper: {length: 0.15, stroke: 0.085, mass: 0.9, radius: 0.035, xyz: [0, 0, -0.061525], rpy: [180, 0, 0]}
