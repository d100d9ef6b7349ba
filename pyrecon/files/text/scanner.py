"""A compiled scanner of decimal numbers that frees the GIL. It gives up on whatever is not a plain number."""

from fractions import Fraction

import numba
import numpy as np

_SPACE, _TAB, _RETURN, _NEWLINE, _PLUS, _MINUS, _POINT, _COMMA, _ZERO, _E, _N, _A = b" \t\r\n+-.,0ena"
_LOWER_CASE = 32
# Up to here integers and powers of ten are exact doubles, so one product or quotient is correctly rounded.
_EXACT_INTEGER = np.uint64(2**53)
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
# Longer numbers, such as numpy.savetxt's 19 digits, are scaled by powers of ten held as two doubles each.
_WIDEST_EXPONENT = 99
_WIDE_POWERS = np.array(
    [
        (float(power), float(power - Fraction(float(power))))
        for power in (Fraction(10) ** exponent for exponent in range(-_WIDEST_EXPONENT, _WIDEST_EXPONENT + 1))
    ]
)
# Unsigned indices spare Numba its test for negative ones.
_ONE, _TEN = np.uint64(1), np.uint64(10)


@numba.njit(inline="always")
def _digits(text: np.ndarray, at: np.uint64, number: np.uint64) -> tuple[np.uint64, np.uint64]:
    digit = np.uint64(text[at]) - np.uint64(_ZERO)
    while digit < _TEN:
        number = number * _TEN + digit
        at += _ONE
        digit = np.uint64(text[at]) - np.uint64(_ZERO)
    return at, number


@numba.njit(inline="always")
def _halves(value: float) -> tuple[float, float]:
    """Two parts of 26 bits, whose products are exact (Veltkamp's split)."""
    spread = value * (2.0**27 + 1)
    high = spread - (spread - value)
    return high, value - high


@numba.njit(inline="always")
def _scaled(mantissa: np.uint64, exponent: np.int64) -> float:
    """mantissa × 10^exponent, carried to about 95 bits and rounded once."""
    low_bits = mantissa & np.uint64(2047) if mantissa > _EXACT_INTEGER else np.uint64(0)
    high, low = float(mantissa - low_bits), float(low_bits)
    power, correction = _WIDE_POWERS[exponent + _WIDEST_EXPONENT, 0], _WIDE_POWERS[exponent + _WIDEST_EXPONENT, 1]
    (a, b), (c, d), product = _halves(high), _halves(power), high * power
    lost = ((a * c - product) + a * d + b * c) + b * d
    return product + (lost + high * correction + low * power)


@numba.njit(nogil=True, cache=True, error_model="numpy")
def scan_files(
    text: np.ndarray,
    delimiter: int,
    expected: np.ndarray,
    slots: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
    first_file: int,
    file_count: int,
) -> bool:
    """Scan the rows of files that each end in a newline and a zero byte, which no loop here steps over.

    Column j goes to `values[slots[j], file, cells[row]]`. Where its slot is negative it is a position, and must
    equal `expected[row, j]`. Returns whether every file was as expected.
    """
    decimal_mark = _POINT if delimiter == _COMMA else _COMMA
    at = np.uint64(0)
    for file in range(first_file, first_file + file_count):
        for row in range(len(cells)):
            for column in range(len(slots)):
                while text[at] == _SPACE:
                    at += _ONE
                cell, is_negative = at, text[at] == _MINUS
                at += np.uint64(is_negative)
                start = at
                at, mantissa = _digits(text, at, np.uint64(0))
                count, exponent = np.int64(at - start), np.int64(0)
                first = start
                if text[at] == _POINT or text[at] == decimal_mark:
                    start = at + _ONE
                    at, mantissa = _digits(text, start, mantissa)
                    exponent = -np.int64(at - start)
                    count -= exponent
                while count > 19 and text[first] in (_ZERO, _POINT, decimal_mark):  # leading zeros cannot overflow
                    count -= text[first] == _ZERO
                    first += _ONE
                if text[at] | _LOWER_CASE == _E:
                    sign = text[at + _ONE]
                    start = at + _ONE + np.uint64(sign in (_MINUS, _PLUS))
                    at, power = _digits(text, start, np.uint64(0))
                    if not 0 < np.int64(at - start) < 4:
                        return False
                    exponent += -np.int64(power) if sign == _MINUS else np.int64(power)
                if 0 < count < 20 and mantissa <= _EXACT_INTEGER and -23 < exponent < 23:
                    value, scale = float(np.int64(mantissa)), _POWERS_OF_TEN[np.uint64(abs(exponent))]
                    value = (value / scale if exponent < 0 else value * scale) * (1.0 - 2.0 * is_negative)
                elif 0 < count < 20 and abs(exponent) <= _WIDEST_EXPONENT:
                    value = _scaled(mantissa, exponent) * (1.0 - 2.0 * is_negative)
                elif at == cell and delimiter != _SPACE and (text[at] == delimiter or text[at] in (_NEWLINE, _RETURN)):
                    value = np.nan  # an empty cell
                elif count == 0:
                    for letter in (_N, _A, _N):
                        if text[at] | _LOWER_CASE != letter:
                            return False
                        at += _ONE
                    value = np.nan
                else:
                    return False
                if slots[column] >= 0:
                    values[np.uint64(slots[column]), np.uint64(file), np.uint64(cells[row])] = value
                elif value != expected[row, column]:
                    return False
                if column < len(slots) - 1:
                    if text[at] != delimiter:
                        return False
                    at += _ONE
            while text[at] == _RETURN or text[at] == _SPACE or text[at] == delimiter:
                at += _ONE
            if text[at] != _NEWLINE:
                return False
            at += _ONE
        while text[at] in (_NEWLINE, _RETURN, _SPACE, _TAB):
            at += _ONE
        # A zero byte of the file's own would be mistaken for its end, and shows in the last file ending early.
        is_last = file == first_file + file_count - 1
        if text[at] != 0 or is_last != (at + _ONE == np.uint64(len(text))):
            return False
        at += _ONE
    return True
