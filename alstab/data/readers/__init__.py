"""One reader for each file format. Each returns an unparsed table; `sources.py` chooses which."""
