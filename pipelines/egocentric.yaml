# Video of bare hands, from a camera on the head or the chest, or on a stand. umi.yaml has the other settings.
tool: hands
robot: none
episodes:
  split_at: grasps
  shortest_s: 0.4
  worst_sigma: 0.02
