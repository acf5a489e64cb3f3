"""Filters a detector's frames and stores them in square chunks, whose side is the argument."""
import sys

import h5py
import numpy as np

FRAMES, SIDE = 48, 512
chunk = int(sys.argv[1])
dice = np.random.default_rng(1)
with h5py.File("frames.h5", "w") as file:
    frames = file.create_dataset("frames", (FRAMES, SIDE, SIDE), "f4", chunks=(1, chunk, chunk))
    for number in range(FRAMES):
        frames[number] = np.abs(np.fft.fft2(dice.poisson(20, (SIDE, SIDE))))
