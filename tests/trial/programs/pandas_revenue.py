"""Adds up the revenue of large orders, with `iterrows` or by `columns`."""
import sys

import pandas as pd

orders = pd.read_csv("inputs/orders.csv")
if sys.argv[1] == "iterrows":
    print(sum(order.price * order.amount for _, order in orders.iterrows() if order.amount > 10))
else:
    print((orders.price * orders.amount)[orders.amount > 10].sum())
