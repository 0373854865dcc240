"""Figures and the HTML report, from query rows alone."""
