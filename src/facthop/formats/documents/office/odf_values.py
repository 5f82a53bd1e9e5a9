"""The value of a cell in an OpenDocument spreadsheet, written as the same cell of an Excel workbook would be."""

import re
from datetime import datetime
from xml.etree.ElementTree import Element

from facthop.formats.documents.office.number_formats import shown_moment, shown_number
from facthop.formats.documents.xml_parts import is_on

_NUMBER = re.compile(r"(\D*?)(\d(?:[\d.,' \xa0\u202f]*\d)?)(\D*)")
_DURATION = re.compile(r"PT(\d+)H(\d+)M(\d+(?:\.\d+)?)S")


def shown_value(cell: Element, text: str) -> str:
    """The cell's value as text. `text` is how the cell was shown in its author's locale, and gives the unit and the
    number of decimals."""
    kind = cell.get("value-type")
    if kind == "boolean" or (kind == "float" and text in ("TRUE", "FALSE")):
        return "yes" if is_on(cell.get("boolean-value") or cell.get("value")) else "no"
    if kind == "date" and (len(re.findall(r"\d+|[^\W\d]+", text)) > 2 or re.fullmatch(r"\d{1,2}\W.*", text)):
        return shown_moment(datetime.fromisoformat(cell.get("date-value", "")).replace(tzinfo=None))
    if kind == "time" and (found := _DURATION.fullmatch(cell.get("time-value", ""))):
        days = int(found[1]) / 24 + int(found[2]) / 1440 + float(found[3]) / 86400
        return shown_number(days, "hh:mm" if days < 1 else "[h]")
    if kind not in ("float", "percentage", "currency") or "value" not in cell.attrib:
        return text
    value = float(cell.attrib["value"]) * (100 if kind == "percentage" else 1)
    if not (shown := _NUMBER.fullmatch(text)):
        return shown_number(value, "") if re.fullmatch(r"[\W_]*|.*\dE[+-]\d+", text) else text
    digits, places = re.sub(r"\D", "", shown[2]), re.search(r"[.,](\d+)$", shown[2])
    for decimals in (len(places[1]) if places else 0, 0):
        if abs(int(digits) - abs(value) * 10**decimals) <= 0.501 and not re.match(r"0\d", shown[2]):
            return shown_number(
                value, f'"{shown[1]}"0.{"0" * decimals}"{shown[3]}"' if shown[2] != text or decimals else ""
            )
    return text  # a code with leading zeros, or a number in thousands
