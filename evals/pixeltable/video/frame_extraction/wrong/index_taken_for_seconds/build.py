from glob import glob

import pixeltable as pxt
from pixeltable.functions import openai
from pixeltable.functions.video import frame_iterator

videos = pxt.create_table("videos", {"video": pxt.Video})
frames = pxt.create_view("frames", videos, iterator=frame_iterator(videos.video, fps=1))
content = [{"type": "text", "text": "Describe this frame."}, {"type": "image_url", "image_url": frames.frame}]
response = openai.chat_completions([{"role": "user", "content": content}], model="gpt-4o-mini")
frames.add_computed_column(caption=response.choices[0].message.content.astype(pxt.String))
frames.add_embedding_index("caption", embedding=openai.embeddings.using(model="text-embedding-3-small"))
videos.insert([{"video": path} for path in glob("clips/*.mp4")])
