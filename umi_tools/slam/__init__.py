"""Camera poses from video and the IMU. docs/poses.md has the method."""
