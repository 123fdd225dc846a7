import pixeltable as pxt
import pixeltable.functions as pxtf


def risk_by_contract() -> dict[str, int]:
    clauses = pxt.get_table("clauses")
    rows = clauses.group_by(clauses.name).select(clauses.name, total=pxtf.sum(clauses.risk)).collect()
    return {row["name"]: row["total"] for row in rows}
