"""Series larger than memory: a repair or an upscaling, run on overlapping chunks of space and time."""
