import pixeltable as pxt
import support
from pixeltable.functions import openai

tools = pxt.tools(support.order_status, support.stock_level)
assistant = pxt.create_table("assistant", {"question": pxt.String})
messages = [{"role": "user", "content": assistant.question}]
assistant.add_computed_column(response=openai.chat_completions(messages, model="gpt-4o-mini", tools=tools))
assistant.add_computed_column(answer=assistant.response.choices[0].message.content)
