"""Campaigns: a study run all over the ranges of its keys, in search of its worst cases."""
