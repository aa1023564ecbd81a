"""Runs a pool over many traces: concurrently, within a budget, and resumably."""
