"""The PyTorch layers, against finite differences, pytorch-crf and torch-struct."""

import pytest
import torch
from torch.autograd import gradcheck

from nlpstruct import UsageError
from nlpstruct.decoders import role_constraints
from nlpstruct.nn import CRF, RoleLoss, SegmentLoss, TreeLoss

TRAINERS = ["crf", "m3n", "ibt", "local"]
MASK = torch.tensor([[1, 1, 0, 1], [1, 1, 1, 1], [1, 0, 0, 0]])
TAGS = ["O", "B-X", "I-X"]


def scores(*shape):
    torch.manual_seed(0)
    return torch.randn(*shape, dtype=torch.float64, requires_grad=True)


def check(layer, inputs, *arguments, **keywords):
    """Check the gradients of each example's loss, by the scores and by the layer's parameters."""
    names = dict(layer.double().named_parameters())

    def losses(inputs, *parameters):
        weights = dict(zip(names, parameters, strict=True))
        return torch.func.functional_call(
            layer, weights, (inputs, *arguments), keywords | {"reduction": "none"}
        )

    assert losses(inputs, *names.values()).abs().sum() > 0
    assert gradcheck(losses, (inputs, *names.values()))


@pytest.mark.parametrize("trainer", TRAINERS)
def test_the_gradients_of_every_layer(trainer):
    tags = torch.tensor([[1, 2, 99, -100], [0, -1, 2, 0], [1, 0, 0, 0]])
    check(CRF(3, batch_first=True, labels=TAGS, trainer=trainer), scores(3, 4, 3), tags, MASK)
    heads = torch.tensor([[-1, 3, 0, 0], [0, 2, 0, -1], [0, 0, 0, 0]])
    for projective in (False, True):
        check(TreeLoss(projective, trainer=trainer), scores(3, 4, 4), heads, MASK)
        check(TreeLoss(projective, False, trainer=trainer), scores(3, 4, 4, 2), heads, MASK, labels=heads % 2)
    segments = [[(0, 1, 0), (1, 4, 1)], [(2, 4, 0)], []]
    check(SegmentLoss(2, trainer=trainer), scores(3, 4, 2, 2), segments, MASK)
    roles = ["O", "ARG0", "R-ARG0"]
    spans = torch.tensor([[(0, 2), (1, 2), (2, 3), (3, 4)]] * 3)
    gold = torch.tensor([[1, 0, 0, 2], [0, -1, 2, 0], [0, 0, 0, 0]])
    check(RoleLoss(role_constraints(roles), roles, trainer=trainer), scores(3, 4, 3), spans, gold, MASK)


def test_the_gradient_of_a_log_partition_is_the_marginals():
    spans = torch.tensor([[(0, 2), (1, 2), (2, 3), (3, 4)]] * 3)
    for layer, inputs, more in (
        (CRF(3, batch_first=True).double(), scores(3, 4, 3), ()),
        (TreeLoss(), scores(3, 4, 4, 2), ()),
        (SegmentLoss(2).double(), scores(3, 4, 2, 2), ()),
        (RoleLoss(), scores(3, 4, 3), (spans,)),
    ):
        assert gradcheck(lambda x, layer=layer, more=more: layer.log_partition(x, *more, MASK), inputs)
        layer.log_partition(inputs, *more, MASK).sum().backward()
        assert torch.allclose(inputs.grad, layer.marginals(inputs, *more, MASK))


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("reduction", ["none", "sum", "mean", "token_mean"])
def test_the_crf_replaces_that_of_pytorch_crf(batch_first, reduction):
    theirs, ours = pytest.importorskip("torchcrf").CRF(5, batch_first), CRF(5, batch_first)
    ours.load_state_dict(theirs.state_dict())
    inputs = [
        scores(4, 6, 5).float(),
        torch.randint(5, (4, 6)),
        torch.arange(6) < torch.tensor([[6], [1], [3], [5]]),
    ]
    emissions, tags, mask = (tensor if batch_first else tensor.transpose(0, 1) for tensor in inputs)
    results = []
    for layer in (theirs, ours):
        value = layer(emissions, tags, mask, reduction)
        results.append([value, *torch.autograd.grad(value.sum(), [emissions, *layer.parameters()])])
    for expected, found in zip(*results, strict=True):
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert ours.decode(emissions, mask) == theirs.decode(emissions, mask)
    assert ours.decode(emissions) == theirs.decode(emissions)
    assert repr(ours) == repr(theirs)


@pytest.mark.filterwarnings("ignore:.*arg_constraints")
@pytest.mark.parametrize("single_root", [True, False])
def test_projective_trees_agree_with_torch_struct(single_root):
    arcs, lengths = scores(3, 7, 7).float(), torch.tensor([6, 2, 4])
    # torch-struct has the root's arcs on the diagonal.
    theirs = arcs[:, 1:, 1:].diagonal_scatter(arcs[:, 0, 1:], 0, 1, 2)
    trees = pytest.importorskip("torch_struct").DependencyCRF(theirs, lengths, multiroot=not single_root)
    ours = TreeLoss(True, single_root).log_partition(arcs, torch.arange(7) <= lengths[:, None])
    torch.testing.assert_close(ours, trees.partition)


def test_a_scheme_forbids_illegal_tags():
    crf, emissions = (
        CRF(3, batch_first=True, labels=TAGS),
        torch.tensor([[[0.0, 5, 9], [9, 0, 0], [0, 5, 9]]]),
    )
    assert crf.decode(emissions, inference=False) == [[2, 0, 2]]
    assert crf.decode(emissions) == [[1, 0, 1]] == [crf.k_best(emissions, 2)[0][0][0]]
    assert crf.marginals(emissions)[0, 0, 2] == 0
    assert list(crf.state_dict()) == ["start_transitions", "end_transitions", "transitions"]


def test_a_network_learns_from_partial_trees():
    torch.manual_seed(0)
    arcs, heads = torch.zeros(1, 4, 4, requires_grad=True), torch.tensor([[-1, 2, -1, 2]])
    loss, optimiser = TreeLoss(), torch.optim.SGD([arcs], 1.0)
    for _ in range(10):
        optimiser.zero_grad()
        loss(arcs, heads).backward()
        optimiser.step()
    assert loss.decode(arcs).tolist() == [[-1, 2, 0, 2]]


def test_half_precision_and_masked_scores():
    emissions = scores(3, 4, 3).detach().bfloat16().masked_fill(~MASK.bool()[..., None], -torch.inf)
    loss = -CRF(3, batch_first=True)(emissions.requires_grad_(), torch.zeros(3, 4, dtype=torch.long), MASK)
    loss.backward()
    assert loss.isfinite() and emissions.grad.dtype == torch.bfloat16 and emissions.grad.isfinite().all()


def test_wrong_shapes_are_named():
    with pytest.raises(ValueError, match="the last of size 3"):
        CRF(3)(torch.zeros(2, 1, 4), torch.zeros(2, 1, dtype=torch.long))
    with pytest.raises(UsageError, match="batch, nodes, nodes"):
        TreeLoss()(torch.zeros(3, 3), torch.zeros(3, dtype=torch.long))
