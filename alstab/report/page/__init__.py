"""The HTML report: a chapter for each study, in one file that needs nothing else."""
