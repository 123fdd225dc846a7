import pixeltable as pxt
import support
from pixeltable.functions import openai

tools = pxt.tools(support.order_status, support.stock_level)
assistant = pxt.create_table("assistant", {"question": pxt.String})
messages = [{"role": "user", "content": assistant.question}]
assistant.add_computed_column(choice=openai.chat_completions(messages, model="gpt-4o-mini", tools=tools))
assistant.add_computed_column(results=openai.invoke_tools(tools, assistant.choice))
final = openai.chat_completions(support.follow_up(assistant.question, assistant.results), model="gpt-4o-mini")
assistant.add_computed_column(answer=final.choices[0].message.content)
