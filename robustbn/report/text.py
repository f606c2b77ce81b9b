"""The terminal summaries. They import no plotting library."""

from robustbn.report.check_text import check_text
from robustbn.report.fit_text import fit_text

__all__ = ["check_text", "fit_text"]
