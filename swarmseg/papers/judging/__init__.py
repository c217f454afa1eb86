"""From the experiments' rows to verdicts, tables, figures and one page."""
