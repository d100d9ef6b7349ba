"""The names that options may take. Nothing is imported here, so the command's help can list them at once."""

REPAIR_METHODS = ("auto", "svd", "hosvd", "kriging", "linear")
STARTS = ("zeros", "mean", "nearest", "linear", "cubic")
CRITERIA = ("relative", "paper")
