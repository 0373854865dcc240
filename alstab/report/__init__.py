"""What shows results to a reader: `show`, `diff`, the figures and the HTML report."""
