"""What CUDA allows and refuses. The simulated GPU must do the same, or it would prove nothing."""

import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

# Each takes the numbers 0, 1, 2 on the GPU, and the same on the CPU.
REFUSED = {
    "arithmetic": lambda gpu, cpu: gpu + cpu,
    "one number with a dimension": lambda gpu, cpu: gpu + cpu[:1],
    "a GPU's scalar with a CPU's vector": lambda gpu, cpu: gpu[1] * cpu,
    "writing to a CPU's scalar": lambda gpu, cpu: cpu[1].add_(gpu[1]),
    "stacking scalars": lambda gpu, cpu: torch.stack([gpu[0], cpu[0]]),
    "a product": lambda gpu, cpu: gpu @ cpu,
    "a product of integers": lambda gpu, cpu: gpu.long() @ gpu.long(),
    "a condition": lambda gpu, cpu: gpu.where(cpu > 0, 0),
    "equal": lambda gpu, cpu: torch.equal(gpu, cpu),
    "a GPU's indices": lambda gpu, cpu: cpu[gpu.long()],
    "a GPU's mask": lambda gpu, cpu: cpu[gpu > 0],
    "gathering by a CPU's indices": lambda gpu, cpu: gpu.gather(0, cpu.long()),
    "putting a CPU's values": lambda gpu, cpu: gpu.index_put_((gpu.long(),), cpu),
    "putting a GPU's values": lambda gpu, cpu: cpu.index_put_((cpu.long(),), gpu),
    "a layer": lambda gpu, cpu: nn.Linear(3, 2)(gpu),
    "an LSTM": lambda gpu, cpu: nn.LSTM(3, 2)(gpu[None]),
    "a CPU's generator": lambda gpu, cpu: gpu.normal_(generator=torch.Generator()),
    "numpy": lambda gpu, cpu: gpu.numpy(),
    "asarray": lambda gpu, cpu: np.asarray(gpu),
}
ALLOWED = {
    "arithmetic": lambda gpu, cpu: (2 - gpu) % 2 * gpu.logsumexp(0),
    "a CPU's scalar": lambda gpu, cpu: gpu * cpu[2],
    "a CPU's indices": lambda gpu, cpu: gpu[cpu.long().flip(0)],
    "a CPU's mask": lambda gpu, cpu: gpu[cpu > 0],
    "copying": lambda gpu, cpu: gpu.copy_(2 * cpu),
    "writing through a view": lambda gpu, cpu: (gpu[1:].mul_(3), gpu)[1],
    "a shape that depends on values": lambda gpu, cpu: gpu.nonzero(),
    "a deep copy": lambda gpu, cpu: copy.deepcopy(gpu).add_(1) + gpu,
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name, gpu):
    with pytest.raises((RuntimeError, TypeError), match="device|not implemented for"):
        REFUSED[name](torch.arange(3.0, device=gpu), torch.arange(3.0))


@pytest.mark.parametrize("name", ALLOWED)
def test_allowed(name, gpu):
    result = ALLOWED[name](torch.arange(3.0, device=gpu), torch.arange(3.0))
    assert result.device.type == gpu
    assert_close(result.cpu(), ALLOWED[name](torch.arange(3.0), torch.arange(3.0)))


def test_a_module_keeps_its_parameters_when_it_moves(gpu):
    layer = nn.Linear(3, 2)
    weight = layer.weight
    assert layer.to(gpu).weight is weight and weight.device.type == gpu


def test_an_lstm_has_a_gradient_only_in_training_mode(gpu):
    lstm, x = nn.LSTM(3, 2), torch.randn(4, 1, 3)
    [expected] = torch.autograd.grad(lstm(x)[0].sum(), lstm.weight_ih_l0)
    [found] = torch.autograd.grad(lstm.to(gpu)(x.to(gpu))[0].sum(), lstm.weight_ih_l0)
    assert_close(found.cpu(), expected)
    with pytest.raises(RuntimeError, match="training mode"):
        lstm.eval()(x.to(gpu))[0].sum().backward()


def test_it_has_random_numbers_of_its_own(gpu):
    torch.manual_seed(1)
    cpu_state = torch.get_rng_state()
    with torch.random.fork_rng([]):  # This puts back only the CPU's state.
        first = torch.randn(3, device=gpu)
        assert torch.equal(torch.get_rng_state(), cpu_state)
    assert not torch.equal(torch.randn(3, device=gpu), first)
    torch.manual_seed(1)
    assert torch.equal(torch.randn(3, device=gpu), first)
