"""The commands on a user's own table, which join the floors below."""
