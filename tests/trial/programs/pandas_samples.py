"""Describes the samples whose numbers are the arguments, each in a file."""
import sys

import numpy as np
import pandas as pd

for sample in map(int, sys.argv[1:]):
    values = np.random.default_rng(sample).normal(size=(50_000, 8))
    pd.DataFrame(values).describe().to_csv(f"sample-{sample}.csv")
