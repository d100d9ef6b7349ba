"""Packed values, fill values, valid ranges and dates, by the CF conventions."""

import numpy as np
import xarray as xr


def decode(raw: xr.Dataset) -> xr.Dataset:
    for array in raw.data_vars.values():
        if array.dtype.kind in "iu" and {"scale_factor", "add_offset", "_Unsigned"} & set(array.attrs):
            _unpack_valid_range(array.attrs, array.dtype)
    try:
        decoded = xr.decode_cf(raw, decode_timedelta=False)
    except ValueError:  # such as "months since 2000-01-01", which names no dates: the numbers serve as they are
        decoded = xr.decode_cf(raw, decode_times=False, decode_timedelta=False)
    decoded.encoding = raw.encoding
    return decoded


def valid_range(attrs: dict) -> tuple[object, object]:
    """The limits as they are stated, or None."""
    bounds = np.ravel(attrs.get("valid_range", []))
    return (bounds[0], bounds[1]) if len(bounds) == 2 else (attrs.get("valid_min"), attrs.get("valid_max"))


def _unpack_valid_range(attrs: dict, dtype: np.dtype) -> None:
    """Whole numbers are limits on the stored values. Restate them for the decoded ones."""
    scale, offset = attrs.get("scale_factor", 1), attrs.get("add_offset", 0)
    limits = [np.asarray(limit) for limit in valid_range(attrs)]
    if not any(limit.dtype.kind in "iu" for limit in limits):
        return
    for key in ("valid_range", "valid_min", "valid_max"):
        attrs.pop(key, None)
    # Half a step to spare keeps rounding from putting the extreme values outside.
    for limit, margin in zip(limits, (-0.5, 0.5), strict=True):
        if limit.dtype.kind in "iuf":
            stored = limit.astype(f"u{dtype.itemsize}") if attrs.get("_Unsigned") == "true" else limit
            attrs["valid_max" if margin * scale > 0 else "valid_min"] = (float(stored) + margin) * scale + offset
