"""Runs of one program at several sizes. doc/guides/scaling.md gives the method."""
