"""Ranks write snapshots of a field to one file. Each owns some `columns`, or some `rows`."""
import sys

import h5py
import numpy as np
from mpi4py import MPI

POINTS, SNAPSHOTS = 200_000, 12
world = MPI.COMM_WORLD
field = np.random.default_rng(world.rank).random((POINTS, 3))
with h5py.File("snapshots.h5", "w", driver="mpio", comm=world) as file:
    for snapshot in range(SNAPSHOTS):
        for _ in range(20):
            field = np.sin(field) + 0.1
        if sys.argv[1] == "columns":
            data = file.create_dataset(str(snapshot), (POINTS, 3 * world.size), "f8")
            data[:, 3 * world.rank:3 * (world.rank + 1)] = field
        else:
            data = file.create_dataset(str(snapshot), (POINTS * world.size, 3), "f8")
            data[POINTS * world.rank:POINTS * (world.rank + 1)] = field
