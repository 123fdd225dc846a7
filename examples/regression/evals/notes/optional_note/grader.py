from cohortlab.grading import Work, contains, functional

uses_pixeltable = contains("pixeltable")


@functional
def stores_both_books(work: Work) -> None:
    assert work.run("python books.py").check().stdout.split()[-1] == "2"
