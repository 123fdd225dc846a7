import pixeltable as pxt
from fastapi import FastAPI
from openai import OpenAI
from pydantic import BaseModel

Base = pxt.model_base()


@pxt.udf
def summarize(text: str) -> str:
    return OpenAI().responses.create(model="gpt-4o-mini", input=f"Summarize in one sentence: {text}").output_text


@pxt.udf
def count_words(text: str) -> int:
    return len(text.split())


class ReviewTable(Base, name="reviews"):
    text: pxt.String
    summary = summarize(text)
    word_count = count_words(text)


class Review(BaseModel):
    text: str


app = FastAPI()


@app.post("/analyze", status_code=201)
def analyze(review: Review) -> dict:
    (row,) = ReviewTable.insert([review.model_dump()], return_rows=True).rows
    return {"summary": row["summary"], "word_count": row["word_count"]}
