"""Intervals, lift, stopping and attribution, as pure functions of trial records."""
