"""Learners: named ways to grow one tree. `alstab.registry` lists those that are built in."""
