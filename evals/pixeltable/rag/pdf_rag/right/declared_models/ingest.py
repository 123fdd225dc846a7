from glob import glob

from schema import Documents, TableModel

TableModel.create_all()
Documents.insert([{"document": path} for path in glob("docs/*.pdf")])
