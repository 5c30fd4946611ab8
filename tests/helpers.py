import torch


def shaken(module, scale=0.3):
    """The module with every parameter moved off its tidy starting value."""
    with torch.no_grad():
        for parameter in module.parameters():
            parameter.add_(scale * torch.randn_like(parameter))
    return module
