"""What a video holds beside its frames: its IMU and its clock."""
