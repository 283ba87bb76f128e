# Video of bare hands, from a camera on the head or the chest, or on a stand. umi.yaml has the other settings.
tool: hands
episodes:
  shortest_s: 0.4
  worst_sigma: 0.02
