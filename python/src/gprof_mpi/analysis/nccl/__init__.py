"""Figures on NCCL: its operations, their bandwidth, and those that are stuck."""
