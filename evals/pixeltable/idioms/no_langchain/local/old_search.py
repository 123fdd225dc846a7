from pathlib import Path

from langchain_chroma import Chroma
from langchain_openai import OpenAIEmbeddings
from langchain_text_splitters import MarkdownHeaderTextSplitter

splitter = MarkdownHeaderTextSplitter([("#", "title"), ("##", "section")])
sections = [section for path in Path("handbook").glob("*.md") for section in splitter.split_text(path.read_text())]
store = Chroma.from_documents(sections, OpenAIEmbeddings(model="text-embedding-3-small"))


def search(query: str) -> str:
    return store.similarity_search(query, k=1)[0].page_content
