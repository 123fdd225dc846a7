import pixeltable as pxt

survey = pxt.get_table("survey")
survey.select(survey.id, survey.team, survey.gist).collect().to_pandas().to_csv("report.csv", index=False)
