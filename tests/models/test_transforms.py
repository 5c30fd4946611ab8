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


def test_a_coupling_with_a_cache_shares_its_weights_and_remembers_its_input():
    plain = shaken(AdditiveCoupling(4))
    cached, e = plain.with_cache(), torch.randn(3, 4)
    assert torch.equal(cached(e), plain(e))
    assert cached.inv(cached(e)) is e and plain.inv(plain(e)) is not e
    assert all(a is b for a, b in zip(cached.parameters(), plain.parameters(), strict=True))
    flow = shaken(nice(4, 2))
    assert torch.equal(flow.with_cache()(e), flow(e))


@pytest.mark.parametrize("flip", [False, True])
def test_a_coupling_can_be_rewritten_for_other_units(flip):
    coupling, v = shaken(AdditiveCoupling(5, flip)).double(), torch.randn(3, 5).double()
    shift, scale = 10 * torch.randn(5).double(), torch.randn(5).double().exp()
    expected = shift + scale * coupling(v)
    coupling.rewrite(shift, scale)
    torch.testing.assert_close(coupling(shift + scale * v), expected)
