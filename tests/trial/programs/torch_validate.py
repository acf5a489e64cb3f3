"""Adds up a network's loss. Without `no_grad`, the sum keeps every batch's activations alive."""
import sys

import torch
from torch import nn

torch.manual_seed(1)
torch.set_grad_enabled(sys.argv[1] != "no_grad")
model = nn.Sequential(nn.Linear(3072, 3072), nn.ReLU(), nn.Linear(3072, 3072), nn.ReLU(),
                      nn.Linear(3072, 10))
loss = 0
for _ in range(200):
    loss += nn.functional.cross_entropy(model(torch.rand(128, 3072)), torch.randint(10, (128,)))
print(loss.item())
