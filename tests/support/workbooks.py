"""The least that makes an .xlsx file, so that tests need no library that writes one."""

import zipfile
from xml.sax.saxutils import escape

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def write_workbook(path, sheets, hidden=(), merged=(), far=None):
    """`sheets` gives each one's rows, and `merged` ranges such as B2:B3. `far` is one more cell."""
    listed = links = ""
    ranges = "".join(f'<mergeCell ref="{one}"/>' for one in merged)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        for number, (name, rows) in enumerate(sheets.items(), 1):
            state = "hidden" if name in hidden else "visible"
            listed += f'<sheet name="{name}" sheetId="{number}" state="{state}" r:id="r{number}"/>'
            links += f'<Relationship Id="r{number}" Type="{OFFICE}/worksheet" '
            links += f'Target="worksheets/{number}.xml"/>'
            data = "".join(_row(line, row) for line, row in enumerate(rows, 1))
            data += f'<row><c r="{far}"><v>1</v></c></row>' if far else ""
            sheet = f"<sheetData>{data}</sheetData><mergeCells>{ranges}</mergeCells>"
            book.writestr(f"xl/worksheets/{number}.xml", f"<worksheet>{sheet}</worksheet>")
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{OFFICE}"><sheets>{listed}</sheets></workbook>'
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        main = f'<Relationship Id="r" Type="{OFFICE}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{main}</Relationships>")
    return path


def _row(line, cells):
    written = (
        f'<c r="{letter}{line}" t="inlineStr"><is><t>{escape(cell)}</t></is></c>'
        if isinstance(cell, str)
        else f'<c r="{letter}{line}"><v>{cell}</v></c>'
        for letter, cell in zip("ABCDEFGH", cells, strict=False)
        if cell is not None
    )
    return f'<row r="{line}">{"".join(written)}</row>'
