"""Users' files in and out. `reading.read` and `writing.write` are the entry points."""
