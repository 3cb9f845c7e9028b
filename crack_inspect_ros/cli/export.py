"""`crack-inspect export`."""

from argparse import Namespace

from crack_inspect_ros.learning.export import export


def main(arguments: Namespace) -> None:
    export(arguments.weights, arguments.out)
    print(f"Wrote {arguments.out}. Use it with --model, or as the nodes' model parameter.")
