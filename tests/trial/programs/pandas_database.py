"""Copies orders into SQLite, and commits after `each` or `once`."""
import sqlite3
import sys

import pandas as pd

orders = pd.read_csv("inputs/orders.csv").head(5000)
database = sqlite3.connect("orders.db")
database.execute("CREATE TABLE orders (customer, price, amount)")
for order in orders.itertuples(index=False):
    database.execute("INSERT INTO orders VALUES (?, ?, ?)", order)
    if sys.argv[1] == "each":
        database.commit()
database.commit()
