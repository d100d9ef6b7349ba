"""The names that options may take. Nothing is imported here, so the command's help can list them at once."""

REPAIR_METHODS = ("auto", "svd", "hosvd", "kriging", "linear")
STARTS = ("zeros", "mean", "nearest", "linear", "cubic")
CRITERIA = ("relative", "paper")
# Kinds of damage, and the share of the values that each removes unless told otherwise.
DAMAGE_SHARES = {"random": 0.4, "patches": 0.2, "snapshots": 0.1, "sensors": 0.05}
UPSCALE_METHODS = ("auto", "svd", "hosvd", "kriging", "linear", "cubic")
UPSCALE_STARTS = ("linear", "cubic")
CENTERINGS = ("node", "cell")
TRAIN_METHODS = ("auto", "linear", "twin_decoder")
