import pandas as pd
import pixeltable as pxt

sales = pxt.create_table("sales", source=pd.read_csv("data/sales.csv").fillna({"region": "Unknown"}))
rows = sales.select(sales.region, revenue=sales.units * sales.price).collect()
rows.to_pandas().groupby("region")["revenue"].sum().to_csv("totals.csv")
