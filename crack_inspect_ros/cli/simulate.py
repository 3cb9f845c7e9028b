"""`crack-inspect simulate`."""

from argparse import Namespace

from tqdm import tqdm

from crack_inspect_ros.cli.options import given_for
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.recording import write_bag, write_folder
from crack_inspect_ros.simulation.scenario import Scenario


def main(arguments: Namespace) -> None:
    scenario = Scenario(**given_for(Scenario, arguments))
    write = write_bag if arguments.format == "bag" else write_folder
    with tqdm(total=arguments.frames, unit="frame", disable=None, leave=False) as bar:
        write(Flight(scenario), arguments.frames, arguments.out, bar.update)
    print(f"Wrote {arguments.frames} frames to {arguments.out}, with their truth.")
