"""Edit this to suit the gripper, and copy it to the board with the rest."""

SENSOR = "as5600"  # Or "as5600l" or "as5048a".
STORAGE = "flash"  # Or "sd" or "usb".
BUZZER = False

# An AS5600 uses sda and scl, and an AS5048A the next four, so they may share pins.
ESP32 = {
    "sda": 21, "scl": 22, "sck": 18, "mosi": 23, "miso": 19, "sensor_cs": 5,
    "sd_sck": 14, "sd_mosi": 13, "sd_miso": 34, "sd_cs": 4, "button": 27, "led": 2, "buzzer": 25,
}  # fmt: skip
ESP32_C3 = {
    "sda": 4, "scl": 5, "sck": 4, "mosi": 6, "miso": 5, "sensor_cs": 7,
    "sd_sck": 0, "sd_mosi": 1, "sd_miso": 3, "sd_cs": 2, "button": 9, "led": 8, "buzzer": 10,
}  # fmt: skip
