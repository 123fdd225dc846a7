from pathlib import Path

import pixeltable as pxt
import pixeltable.functions as pxtf
import scoring

TableModel = pxt.model_base()


class Contracts(TableModel, name="contracts"):
    name: pxt.String
    document: pxt.Document


splitter = pxtf.document.document_splitter(Contracts.document, separators="paragraph")


class Clauses(TableModel, name="clauses", base=Contracts.view(iterator=splitter)):
    risk = scoring.risk(text)


class Flagged(TableModel, name="flagged", base=Clauses.where(Clauses.risk >= 2)):
    response = pxtf.openai.chat_completions([{"role": "user", "content": Clauses.text}], model="gpt-4o-mini")
    advice = response.choices[0].message.content


TableModel.create_all()
Contracts.insert([{"name": path.stem, "document": str(path)} for path in Path("contracts").glob("*.md")])
