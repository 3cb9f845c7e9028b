"""The shipped model's scores, through `crack-inspect evaluate` with its defaults."""

from pathlib import Path
from tempfile import TemporaryDirectory

from crack_inspect_ros.cli.__main__ import main as command
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.recording import write_folder
from crack_inspect_ros.simulation.scenario import Scenario

SEED = 9200


def main(data: Path | None) -> None:
    print("\n### Accuracy\n", flush=True)
    if data:
        command(
            [
                "evaluate",
                *(str(data / name / "test") for name in ("deepcrack", "lcsd", "walls", "rgbt")),
            ]
        )
        print("Its dark frames alone:")
        command(["evaluate", str(data / "rgbt" / "test"), "--only", "dark_*"])
    with TemporaryDirectory() as scratch:
        pooled = Path(scratch) / "simulated"
        for seed in range(SEED, SEED + 20):
            flight = Path(scratch) / str(seed)
            write_folder(Flight(Scenario(seed=seed, rgb_hz=0.25)), 3, flight)
            for path in flight.glob("*/*.png"):
                (pooled / path.parent.name).mkdir(parents=True, exist_ok=True)
                path.rename(pooled / path.parent.name / f"{seed}_{path.name}")
        print("Three stills from each of 20 simulated night flights:")
        command(["evaluate", str(pooled)])
