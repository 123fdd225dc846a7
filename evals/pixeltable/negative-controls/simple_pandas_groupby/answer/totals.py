import pandas as pd

sales = pd.read_csv("data/sales.csv").fillna({"region": "Unknown"})
sales["revenue"] = sales["units"] * sales["price"]
sales.groupby("region")["revenue"].sum().to_csv("totals.csv")
