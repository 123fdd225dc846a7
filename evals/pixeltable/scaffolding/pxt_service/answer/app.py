import pixeltable as pxt
import pixeltable.functions as pxtf
from pixeltable.serving import FastAPIRouter

TableModel = pxt.model_base()


class Reviews(TableModel, name="reviews"):
    text: pxt.String
    response = pxtf.openai.chat_completions(
        [{"role": "system", "content": "Summarize the review in one sentence."}, {"role": "user", "content": text}],
        model="gpt-4o-mini",
    )
    summary = response.choices[0].message.content
    word_count = pxtf.string.count(text, r"\S+")


router = FastAPIRouter(name="analysis")
router.add_insert_route(Reviews, path="/analyze", inputs=[Reviews.text], outputs=[Reviews.summary, Reviews.word_count])
