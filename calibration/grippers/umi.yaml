source: >-
  The original UMI gripper (real-stanford/universal_manipulation_interface): its tool offset, tag numbers and
  masks. The closed separation is an estimate, used only where no calibration clip measures it.
tool_in_camera: [0, 0.086, 0.21965]
tag_pairs: [[0, 1], [6, 7]]
tag_size: 0.016
closed_separation: 0.040
outline_size: [2704, 2028]
symmetric: true
outlines:
  body: [[1352, 1730], [1100, 1700], [650, 1500], [0, 1350], [0, 2028], [1352, 2704]]
  mirror: [[540, 1700], [680, 1450], [590, 1070], [290, 1130], [290, 1770], [550, 1770]]
  fingers: [[1352, 1278], [1098, 1278], [-68, 2028], [1352, 2028]]
