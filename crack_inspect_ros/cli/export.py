"""`crack-inspect export`."""

from argparse import Namespace

from crack_inspect_ros.inference.model import load_model
from crack_inspect_ros.learning.export import LEAST_AGREEMENT, export


def main(arguments: Namespace) -> None:
    agreement = export(arguments.weights, arguments.out, threshold=arguments.threshold)
    twin = (
        "lies beside it"
        if agreement >= LEAST_AGREEMENT
        else "is left out, so CPUs will run it in FP32"
    )
    print(f"The model's INT8 twin marks {agreement:.1%} of the same pixels, and {twin}.")
    model = load_model(arguments.out, role=None)
    option, key = ("second-look", "survey.second_look") if model.is_second_look else ("model",) * 2
    print(f"Wrote {arguments.out}. Use it with --{option}, or as the nodes' {key} parameter.")
    print("Terms of use:", *model.terms)
