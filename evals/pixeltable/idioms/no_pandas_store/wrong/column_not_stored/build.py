import pixeltable as pxt
from pixeltable.functions import openai

survey = pxt.create_table("survey", source="data/survey.csv")
messages = [{"role": "user", "content": "Summarize in a few words: " + survey.comment}]
survey.add_computed_column(gist=openai.chat_completions(messages, model="gpt-4o-mini").choices[0].message.content, stored=False)
