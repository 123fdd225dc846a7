from glob import glob

import pixeltable as pxt
import pixeltable.functions as pxtf

TableModel = pxt.model_base()


class Videos(TableModel, name="videos"):
    video: pxt.Video


class Frames(TableModel, name="frames", base=pxtf.video.frame_iterator(Videos.video, fps=1)):
    response = pxtf.openai.chat_completions(
        [{"role": "user", "content": [{"type": "text", "text": "Describe it."}, {"type": "image_url", "image_url": frame}]}],
        model="gpt-4o-mini",
    )
    caption = response.choices[0].message.content.astype(pxt.String)
    __indexes__ = [pxt.EmbeddingIndex(caption, embedding=pxtf.openai.embeddings.using(model="text-embedding-3-small"))]


TableModel.create_all()
Videos.insert([{"video": path} for path in glob("clips/*.mp4")])
