source: The table tag of the original UMI (real-stanford/universal_manipulation_interface), from DICT_4X4_50.
number: 13
size: 0.16  # The side of the black square, in metres.
