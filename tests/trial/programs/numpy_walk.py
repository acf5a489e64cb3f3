"""Saves the positions of random walkers, by `rows` or in `blocks`."""
import sys

import numpy as np

dice = np.random.default_rng(1)
with open("walks.bin", "wb") as file:
    for _ in range(150):
        walks = dice.normal(size=(5000, 3, 32)).cumsum(axis=2)[:, :, -1]
        if sys.argv[1] == "rows":
            for position in walks:
                position.tofile(file)
        else:
            file.write(walks.tobytes())
