import pandas as pd

pd.read_pickle("survey.pkl")[["id", "team", "gist"]].to_csv("report.csv", index=False)
