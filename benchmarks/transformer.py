"""A model to guard."""

import torch
from torch import nn

HOOKS = ("_forward_hooks", "_forward_pre_hooks")
WIDTH = 128


def settings(module: nn.Module) -> dict[str, object]:
    """The numbers that a trace of the module would bake in."""
    return {name: value for name, value in vars(module).items() if type(value) in (int, float)}


def count_guards(model: nn.Module) -> int:
    return sum(2 + len(HOOKS) + len(settings(m)) + len(m._parameters) for m in model.modules())


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.scale = WIDTH**-0.5
        self.query, self.key, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        weights = (self.query(x) @ self.key(x).mT * self.scale).softmax(-1)
        return self.out(weights @ self.value(x))


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.attention = Attention()
        self.mlp = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Dropout(0.1), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x + self.attention(self.first_norm(x))
        return x + self.mlp(self.second_norm(x))


class Transformer(nn.Module):
    def __init__(self, depth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer() for _ in range(depth))
        self.norm = nn.LayerNorm(WIDTH)
        self.eval()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for layer in self.layers:
            x = layer(x)
        return self.norm(x)
