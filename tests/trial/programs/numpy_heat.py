"""Diffuses heat on a grid, with one thread. Arguments: the grid's side, and the steps."""
import sys

import numpy as np

side, steps = map(int, sys.argv[1:])
grid = np.random.default_rng(1).random((side, side))
for _ in range(steps):
    grid[1:-1, 1:-1] = (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]) / 4
print(grid.mean())
