"""The command line. It parses and prints; `alstab.api` does the work."""
