"""What lies on top of a page: a form's fields, typed text, comments and strike-outs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pypdfium2 import raw

from facthop.formats.documents.layout import COMMENTS
from facthop.formats.documents.pdf import pdfium
from facthop.formats.documents.pdf.geometry import Box, Field, Page
from facthop.formats.documents.pdf.pdfium import Matrix, wide_text

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_NO_COMMENT = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_PASSWORD = 1 << 13


@contextmanager
def form_of(document: Any) -> Iterator[Any]:
    """PDFium's form module. The wrapper would not start it for pages that were copied out of a form."""
    settings = raw.FPDF_FORMFILLINFO(version=2)
    form = raw.FPDFDOC_InitFormFillEnvironment(document, settings)
    try:
        yield form
    finally:
        raw.FPDFDOC_ExitFormFillEnvironment(form)


def read_annotations(source: Any, form: Any, page: Page, upright: Matrix) -> list[Box]:
    """Add the fields and comments to the page, and return the boxes that are struck out."""
    strikes: list[Box] = []
    is_loaded = False
    try:
        for number in range(raw.FPDFPage_GetAnnotCount(source)):
            annotation = raw.FPDFPage_GetAnnot(source, number)
            try:
                kind = raw.FPDFAnnot_GetSubtype(annotation)
                if kind in _NO_COMMENT or raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
                    continue
                raw.FPDFAnnot_GetRect(annotation, rect := raw.FS_RECTF())
                box = pdfium.moved_box((rect.left, rect.top, rect.right, rect.bottom), upright)
                if kind == raw.FPDF_ANNOT_WIDGET:
                    if not is_loaded:
                        raw.FORM_OnAfterLoadPage(source, form)
                        is_loaded = True
                    page.fields += _field(form, annotation, box)
                    continue
                if kind == raw.FPDF_ANNOT_STRIKEOUT:
                    strikes += _marked(annotation, upright) or [box]
                if text := " ".join(wide_text(raw.FPDFAnnot_GetStringValue, annotation, b"Contents").split()):
                    if kind == raw.FPDF_ANNOT_FREETEXT:
                        page.fields.append(Field(box, "", text))
                    else:
                        page.leave_out(COMMENTS, text)
            finally:
                raw.FPDFPage_CloseAnnot(annotation)
    finally:
        if is_loaded:
            raw.FORM_OnBeforeClosePage(source, form)
    return strikes


def _marked(annotation: Any, upright: Matrix) -> list[Box]:
    boxes = []
    for number in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, number, quad := raw.FS_QUADPOINTSF())
        xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
        boxes.append(pdfium.moved_box((min(xs), min(ys), max(xs), max(ys)), upright))
    return boxes


def _field(form: Any, widget: Any, box: Box) -> list[Field]:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    name = wide_text(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
    name = name or wide_text(raw.FPDFAnnot_GetFormFieldName, form, widget).rpartition(".")[2].replace("_", " ")
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        state = wide_text(raw.FPDFAnnot_GetStringValue, widget, b"AS")
        return [Field(box, name, is_checked=state != "Off" if state else bool(raw.FPDFAnnot_IsChecked(form, widget)))]
    if kind not in (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
        return []
    if raw.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD:
        return []
    options = range(0 if kind == raw.FPDF_FORMFIELD_TEXTFIELD else raw.FPDFAnnot_GetOptionCount(form, widget))
    chosen = [number for number in options if raw.FPDFAnnot_IsOptionSelected(form, widget, number)]
    value = ", ".join(wide_text(raw.FPDFAnnot_GetOptionLabel, form, widget, number) for number in chosen)
    return [Field(box, name, " ".join((value or wide_text(raw.FPDFAnnot_GetFormFieldValue, form, widget)).split()))]
