"""python -m benchmarks.captions OUTPUT MODEL: captions the actions of processed EgoDex clips, and scores the objects.

A caption is right if it names one of the clip's own objects. The model is shown neither those nor the task.
"""

import argparse
import time
from pathlib import Path

from umi_tools.datasets.outputs.store import load_measured
from umi_tools.language.timeline import find_actions
from umi_tools.language.vision import Captioner
from umi_tools.language.vision_models import VisionModel
from umi_tools.runtime.cache import Cache


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("model")
    parser.add_argument("--server")
    args = parser.parse_args()
    captioner = Captioner(VisionModel(args.model, args.server), "vision:benchmark", Cache())
    results = []
    before_s = time.process_time()
    for episode in load_measured(args.output).episodes:
        names = {word for word in episode.notes["objects"].lower().replace(",", "").split() if word != "own"}
        for caption in map(captioner.caption, find_actions(episode)):
            results.append(caption and any(name in f"{caption.object} {caption.text}".lower() for name in names))
            print(f"{episode.notes['objects']}: {caption}", flush=True)
    print(
        f"Of {len(results)} actions, {results.count(True)} have a right object, {results.count(False)} a wrong one, and"
        f" {results.count(None)} no caption. Each takes {(time.process_time() - before_s) / len(results):.0f} s of CPU."
    )


if __name__ == "__main__":
    main()
