"""Terminal text, tables, plots and the page. No statistics."""
