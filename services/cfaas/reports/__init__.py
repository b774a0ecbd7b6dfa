"""Results as tables: what differs between two of them, and the files that present them."""

from cfaas.reports.chapters import Chapter, Report, chapter_of
from cfaas.reports.comparing import differences
from cfaas.reports.page import as_page
from cfaas.reports.workbook import as_workbook

__all__ = ["Chapter", "Report", "as_page", "as_workbook", "chapter_of", "differences"]
