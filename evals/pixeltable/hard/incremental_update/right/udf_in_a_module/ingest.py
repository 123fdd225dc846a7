import csv

import pixeltable as pxt
import text_stats


def main() -> None:
    tickets = pxt.create_table("tickets", source="data/january.csv", primary_key="ticket")
    with open("data/february.csv", newline="", encoding="utf-8") as file:
        tickets.insert(list(csv.DictReader(file)))
    tickets.add_computed_column(word_count=text_stats.count_words(tickets.message))


if __name__ == "__main__":
    main()
