"""Series larger than memory: a repair or an upscaling, run on overlapping stretches of time."""
