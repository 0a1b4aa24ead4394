"""Errors, atomic files, locks, progress, downloads, and safe display of users' text."""
