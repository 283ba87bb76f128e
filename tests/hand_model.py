"""python -m tests.hand_model FILE: a hand model for the tests, from the two networks in MediaPipe's own wheel."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

_MEMBERS = {
    "hand_detector.tflite": "palm_detection/palm_detection_full.tflite",
    "hand_landmarks_detector.tflite": "hand_landmark/hand_landmark_full.tflite",
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        download = "download", "-q", "--no-deps", "--python-version", "3.11", "-d", scratch, "mediapipe==0.10.21"
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
        with zipfile.ZipFile(next(Path(scratch).iterdir())) as wheel, zipfile.ZipFile(sys.argv[1], "w") as model:
            for name, member in _MEMBERS.items():
                model.writestr(name, wheel.read(f"mediapipe/modules/{member}"))
