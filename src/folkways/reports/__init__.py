"""What the reports of runs and of studies share: tables, formats and the frame of a page."""
