"""Write one client's hours, from hours/*.csv and rates.csv, as an Excel invoice."""

import argparse
import csv
import sys
from pathlib import Path

import xlsxwriter


def rows_of(path):
    with open(path, newline="", encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def billable(client):
    rates = {row["person"]: float(row["rate"]) for row in rows_of("rates.csv")}
    entries = [row for path in sorted(Path("hours").glob("*.csv")) for row in rows_of(path)]
    own = [row for row in entries if row["client"] == client]
    if not own:
        clients = ", ".join(sorted({row["client"] for row in entries}))
        raise ValueError(f"no hours for {client}. There are hours for: {clients}")
    if unrated := {row["person"] for row in own} - rates.keys():
        raise ValueError(f"rates.csv has no rate for {', '.join(sorted(unrated))}")
    return sorted((row["date"], row["work"], float(row["hours"]), rates[row["person"]]) for row in own)


def write(path, client, lines):
    total = sum(hours * rate for _, _, hours, rate in lines)
    with open(path, "xb") as stream, xlsxwriter.Workbook(stream, {"strings_to_formulas": False}) as book:
        sheet = book.add_worksheet("Invoice")
        bold, money = book.add_format({"bold": True}), book.add_format({"num_format": "#,##0.00"})
        sheet.write("A1", f"Invoice for {client}", bold)
        sheet.write_row("A2", ["Date", "Work", "Hours", "Rate", "Amount"], bold)
        for number, line in enumerate(lines, 3):
            sheet.write_row(f"A{number}", line)
            sheet.write_formula(f"E{number}", f"=C{number}*D{number}", money, line[2] * line[3])
        sheet.write(f"A{number + 1}", "Total", bold)
        sheet.write_formula(f"E{number + 1}", f"=SUM(E3:E{number})", money, total)
        sheet.autofit()
    return total


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("client")
    parser.add_argument("output")
    arguments = parser.parse_args()
    try:
        total = write(arguments.output, arguments.client, billable(arguments.client))
    except KeyError as error:
        sys.exit(f"error: a file lacks the column {error}")
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
    print(f"Wrote {arguments.output}. Total: {total:,.2f}")
