import pandas as pd

sales = pd.read_csv("data/sales.csv")
sales["revenue"] = sales["units"] * sales["price"]
totals = sales.groupby("region", as_index=False)["revenue"].sum()
totals.fillna({"region": "Unknown"}).to_csv("totals.csv", index=False)
