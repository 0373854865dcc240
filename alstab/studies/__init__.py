"""The studies, and the commands that run them: `add`, `run`, `stability` and `suggest`."""
