"""Joins another warehouse, attached read-only as `other`, to this one."""
