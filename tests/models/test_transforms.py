import pytest
import torch
from helpers import shaken
from torch.testing import assert_close

from pyro_flowsyntax.models.transforms import AdditiveCoupling, nice


@pytest.mark.parametrize("dimensions", [2, 5, 8])
@pytest.mark.parametrize("layers", [1, 2, 5])
def test_inverse_and_log_determinant_agree_with_autograd(dimensions, layers):
    flow = shaken(nice(dimensions, layers)).double()
    e = torch.randn(4, dimensions, dtype=torch.float64)
    x = flow(e)
    assert not torch.allclose(x, e)
    assert_close(flow.inv(x), e)
    for point, image, log_det in zip(e, x, flow.log_abs_det_jacobian(e, x), strict=True):
        jacobian = torch.autograd.functional.jacobian(flow, point)
        assert_close(log_det, jacobian.slogdet().logabsdet)
        assert_close(torch.autograd.functional.jacobian(flow.inv, image), jacobian.inverse())


def test_two_layers_move_every_coordinate():
    e = torch.randn(5)
    assert (shaken(nice(5, 2))(e) != e).all()


@pytest.mark.parametrize("layers", [0, 3])
def test_a_new_flow_is_the_identity(layers):
    e = torch.randn(3, 7)
    assert torch.equal(nice(7, layers)(e), e)


def test_one_dimension_is_refused():
    with pytest.raises(ValueError, match="at least 2 dimensions"):
        AdditiveCoupling(1)
