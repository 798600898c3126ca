"""The figures, filters, chart and tables of the pages that show costs."""
