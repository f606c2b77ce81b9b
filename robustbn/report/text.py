"""The terminal summaries. They import no plotting library."""

from robustbn.report.fit_text import fit_text

__all__ = ["fit_text"]
