import agent
import pixeltable as pxt

assistant = pxt.create_table("assistant", {"question": pxt.String})
assistant.add_computed_column(answer=agent.answer(assistant.question))
