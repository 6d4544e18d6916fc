"""Writes one table in each format.

Run it in this folder, with pandas, openpyxl, pyarrow, odfpy and xlwt.
"""

import pandas as pd
import xlwt

table = pd.DataFrame(
    {
        "county": ["Åre", "Aitkin", "Åre"],
        "y": [1.234, -987.0, 0.1 + 0.7],
        "day": pd.to_datetime(["2020-01-02", "2020-01-03", "2020-01-02"]),
        "seen": [True, False, True],
        "gaps": [1, None, 3],
    }
)
table.to_csv("table.csv.gz", index=False, compression={"method": "gzip", "mtime": 0})
table.to_parquet("snappy.parquet")
table.astype({"county": "category"}).to_parquet("zstd.parquet", compression="zstd")
with pd.ExcelWriter("notes_first.xlsx") as book:
    pd.DataFrame({"About": ["Radon in homes"]}).to_excel(book, sheet_name="Notes", index=False)
    table.to_excel(book, sheet_name="Homes", index=False, startrow=2, startcol=1)
with pd.ExcelWriter("two_years.xlsx") as book:
    table[:1].to_excel(book, sheet_name="2019", index=False)
    table.to_excel(book, sheet_name="2020", index=False)
table.to_excel("table.ods", index=False)

# pandas does not write Excel's older format.
book = xlwt.Workbook()
sheet = book.add_sheet("Homes")
for row, cells in enumerate([table.columns, *table.itertuples(index=False)]):
    for column, cell in enumerate(cells):
        form = "yyyy-mm-dd" if isinstance(cell, pd.Timestamp) else "General"
        if pd.notna(cell):
            sheet.write(row, column, cell, xlwt.easyxf(num_format_str=form))
book.save("table.xls")
