"""Turns generated text into files on disk and extensions in memory."""
