"""`make demo`: a simulated night flight, from a bag through the real nodes over DDS."""

import time
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image
from std_srvs.srv import Trigger

from bench.harness import harness
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.frames.labels import Labels
from crack_inspect_ros.frames.levels import stretched
from crack_inspect_ros.frames.messages import Incoming
from crack_inspect_ros.learning.metrics import Counts, count
from crack_inspect_ros.overlay import caption
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.recording import write_bag
from crack_inspect_ros.simulation.scenario import Scenario

FRAMES = 150
SHOWN_EVERY = 3
ANIMATION = Path("out/demo.webp")


def main() -> None:
    flight = Flight(Scenario(seed=7))
    results = ANIMATION.with_name(f"demo-{datetime.now():%Y%m%d-%H%M%S}")
    masks: list[Frame] = []
    overlays: list[Frame] = []
    arrivals_s: list[float] = []
    with TemporaryDirectory() as scratch, harness() as live:
        bag = Path(scratch) / "bag"
        print(f"Simulating {FRAMES} frames of a night inspection...", flush=True)
        write_bag(flight, FRAMES, bag)
        live.listen(
            "mask",
            lambda mask: (
                masks.append(Incoming(mask).decoded()),
                arrivals_s.append(time.monotonic()),
            ),
        )
        live.listen("overlay", lambda overlay: overlays.append(Incoming(overlay).decoded()))
        print("Playing the bag through the nodes...", flush=True)
        live.start_nodes(use_sim_time="true", **{"survey.folder": results})
        live.wait_for_nodes(seconds=1800)  # an engine may have to be built
        player = live.play(str(bag))
        live.wait(lambda: player.popen.poll() == 0 and len(masks) > 1)
        labels, total = Labels(bag), Counts()
        for mask in masks:
            total += count(mask.pixels > 0, labels.read(str(mask.stamp_ns), mask.size).mask)
        finished = live.call(Trigger, "finish", Trigger.Request())
        assert finished.success, finished.message
        backend = live.facts("segmentation")["backend"]

    drawn = {each.stamp_ns: each.pixels for each in overlays}
    pairs = [pair for pair, _, _ in flight.pairs(FRAMES)][::SHOWN_EVERY]
    pictures = [
        _picture(pair, drawn[pair.rgb.stamp_ns]) for pair in pairs if pair.rgb.stamp_ns in drawn
    ]
    ANIMATION.parent.mkdir(exist_ok=True)
    duration_ms = round(1000 * SHOWN_EVERY / flight.scenario.rgb_hz)
    pictures[0].save(
        ANIMATION, save_all=True, append_images=pictures[1:], duration=duration_ms, quality=45
    )

    rate_hz = (len(masks) - 1) / (arrivals_s[-1] - arrivals_s[0])
    print(
        f"{len(masks)} masks for {FRAMES} frames: {rate_hz:.1f} a second from a "
        f"{flight.scenario.rgb_hz:g} Hz camera, on {backend}."
    )
    print(
        f"Against the true masks: mIoU {total.miou:.3f}, centreline F1 {total.centreline_f1:.3f}."
    )
    print(f"The animation is {ANIMATION}.")
    print(finished.message)


def _picture(pair: Pair, overlay: Array) -> Image.Image:
    assert pair.thermal
    thermal = cv2.applyColorMap(stretched(pair.thermal.grey), cv2.COLORMAP_INFERNO)
    width, height = size_of(overlay)
    inputs = [
        cv2.resize(each, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
        for each in (pair.rgb.pixels, thermal)
    ]
    for panel, text in zip(inputs, ("RGB, as recorded", "thermal"), strict=True):
        caption(panel, text)
    return Image.fromarray(np.hstack([np.vstack(inputs), overlay])[..., ::-1])


if __name__ == "__main__":
    main()
