// A scanner of rows of decimal numbers, for long series of text files. It gives up on whatever it cannot convert
// exactly. Only Python reads files, so it is no part of the core library.
#include <charconv>
#include <cstdint>
#include <limits>
#include <string_view>

#include "python/binding.hpp"

namespace pyrecon::python {
namespace {

// Up to here integers and powers of ten are exact doubles, so one product or quotient is correctly rounded.
constexpr std::uint64_t kExactInteger = std::uint64_t{1} << 53;
constexpr double kPowersOfTen[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                   1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

// The text ends in a zero byte, as Python's bytes do, and no loop here steps over one.
class Scanner {
public:
    Scanner(std::string_view text, char delimiter)
        : at_(text.data()), end_(at_ + text.size()), delimiter_(delimiter), mark_(delimiter == ',' ? '.' : ',') {}

    bool cell(double& value) {
        while (*at_ == ' ') ++at_;
        const bool is_empty = delimiter_ != ' ' && (*at_ == delimiter_ || *at_ == '\r' || *at_ == '\n');
        const bool is_negative = *at_ == '-';
        at_ += is_negative;
        if (is_empty || ((at_[0] | ' ') == 'n' && (at_[1] | ' ') == 'a' && (at_[2] | ' ') == 'n')) {
            at_ += is_empty ? 0 : 3;
            value = std::numeric_limits<double>::quiet_NaN();
            return true;
        }
        if (!magnitude(value)) return false;
        value *= 1.0 - 2.0 * is_negative;  // signs are random, so a branch would be mispredicted
        return true;
    }

    bool next_cell() { return skip(delimiter_); }

    bool next_row() {
        while (*at_ == '\r' || *at_ == ' ' || *at_ == delimiter_) ++at_;
        return skip('\n') || at_ == end_;
    }

    bool finished() {
        while (*at_ == '\n' || *at_ == '\r' || *at_ == ' ' || *at_ == '\t') ++at_;
        return at_ == end_;
    }

private:
    bool skip(char expected) { return *at_ == expected ? (++at_, true) : false; }

    Index digits(std::uint64_t& number) {
        const char* start = at_;
        for (unsigned digit; (digit = unsigned(*at_ - '0')) < 10; ++at_) number = number * 10 + digit;
        return at_ - start;
    }

    bool magnitude(double& value) {
        [[maybe_unused]] const char* start = at_;
        std::uint64_t mantissa = 0;
        Index count = digits(mantissa), exponent = 0;
        if (skip('.') || skip(mark_)) {
            exponent = -digits(mantissa);
            count -= exponent;
        }
        if (count == 0) return false;
        if (skip('e') || skip('E')) {
            const bool is_negative = *at_ == '-';
            at_ += is_negative | (*at_ == '+');
            std::uint64_t power = 0;
            if (const Index length = digits(power); length < 1 || length > 3) return false;
            exponent += is_negative ? -Index(power) : Index(power);
        }
        if (count < 20 && mantissa <= kExactInteger && std::abs(exponent) < Index(std::size(kPowersOfTen))) {
            const double scale = kPowersOfTen[std::abs(exponent)];
            value = exponent < 0 ? double(Index(mantissa)) / scale : double(Index(mantissa)) * scale;
            return true;
        }
#ifdef __cpp_lib_to_chars
        const auto [stop, error] = std::from_chars(start, at_, value);
        return stop == at_ && error == std::errc();
#else
        return false;
#endif
    }

    const char *at_, *end_;
    const char delimiter_, mark_;
};

// Column j goes to values[slots[j], file, cells[row]]. Where its slot is negative it is a position, and must equal
// expected[row, j]. Returns whether the text from `offset` on was as expected.
bool scan_rows(const py::bytes& content, std::size_t offset, char delimiter, Dense<double> expected,
               Dense<std::int64_t> slots, Dense<std::int64_t> cells, Dense<double> values, Index file) {
    const Index rows = cells.size(), columns = slots.size(), fields = values.shape(0), files = values.shape(1);
    require_shape(expected, {rows, columns}, "expected");
    require_shape(values, {fields, files, rows}, "values");
    if (file < 0 || file >= files || delimiter == '\0') throw py::value_error("no such file or delimiter");
    Scanner scanner(std::string_view(content).substr(offset), delimiter);
    const std::int64_t *slot = slots.data(), *cell = cells.data();
    const double* position = expected.data();
    double* target = values.mutable_data() + file * rows;

    py::gil_scoped_release release;
    for (Index row = 0; row < rows; ++row) {
        if (cell[row] < 0 || cell[row] >= rows) return false;
        for (Index column = 0; column < columns; ++column, ++position) {
            double value;
            if (slot[column] >= fields || (column > 0 && !scanner.next_cell()) || !scanner.cell(value)) return false;
            if (slot[column] >= 0)
                target[slot[column] * files * rows + cell[row]] = value;
            else if (value != *position)
                return false;
        }
        if (!scanner.next_row()) return false;
    }
    return scanner.finished();
}

}  // namespace

void bind_text(py::module_& module) {
    module.def("scan_rows", scan_rows, "content"_a, "offset"_a, "delimiter"_a, "expected"_a, "slots"_a, "cells"_a,
               "values"_a.noconvert(), "file"_a);
}

}  // namespace pyrecon::python
