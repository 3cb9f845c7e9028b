"""`crack-inspect export`."""

from argparse import Namespace

from crack_inspect_ros.learning.export import LEAST_AGREEMENT, export


def main(arguments: Namespace) -> None:
    agreement = export(arguments.weights, arguments.out)
    twin = (
        "lies beside it"
        if agreement >= LEAST_AGREEMENT
        else "is left out, so CPUs will run it in FP32"
    )
    print(f"The model's INT8 twin marks {agreement:.1%} of the same pixels, and {twin}.")
    print(f"Wrote {arguments.out}. Use it with --model, or as the nodes' model parameter.")
