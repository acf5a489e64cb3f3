"""Bootstraps a linear regression, which is nearly all BLAS."""
import numpy as np

dice = np.random.default_rng(1)
x, y = dice.random((3000, 600)), dice.random(3000)
for _ in range(20):
    rows = dice.integers(len(x), size=len(x))
    sample = x[rows]
    weights = np.linalg.solve(sample.T @ sample, sample.T @ y[rows])
print(weights.sum())
