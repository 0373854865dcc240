"""C4.5 Release 8. `grower` is the way in."""
