import pytest
import torch

from crack_inspect_ros.learning.loss import crack_loss, dice_loss, soft_skeleton, topology_loss

ONES = torch.ones(1, 1, 32, 64)


@pytest.fixture
def bar():
    label = torch.zeros_like(ONES)
    label[..., 14:19, :] = 1
    return label


def test_the_skeleton_of_a_bar_is_its_middle_row(bar):
    assert soft_skeleton(bar)[0, 0].mean(1).tolist() == [0] * 16 + [1] + [0] * 15


def test_a_break_costs_more_topology_than_thinning_that_costs_as_much_dice(bar):
    broken, thinned = bar.clone(), bar.clone()
    broken[..., 20:32] = 0
    thinned[..., 14, :60] = 0
    assert dice_loss(broken, bar, ONES) == dice_loss(thinned, bar, ONES)
    assert topology_loss(broken, bar, ONES) > 0.09
    assert topology_loss(thinned, bar, ONES) < 1e-6


@pytest.mark.parametrize(
    ("predicted", "labelled", "topology"), [(0, 0, 0), (0, 1, 0.97), (1, 0, 0.97), (1, 1, 0)]
)
def test_empty_skeletons_are_finite_and_right(bar, predicted, labelled, topology):
    logits = (60 * predicted * bar - 30).requires_grad_()
    crack_loss(logits, labelled * bar, ONES).backward()
    assert logits.grad.isfinite().all()
    assert topology_loss(logits.sigmoid(), labelled * bar, ONES).item() == pytest.approx(
        topology, abs=0.01
    )


def test_untrusted_pixels_cost_nothing(bar):
    assert crack_loss(60 * bar - 30, 0 * bar, 1 - bar) < 1e-5
