// Gives the fine parts of each coarse cell their mean back.
#pragma once

#include <cstdint>
#include <limits>

#include "kernels/resampler.hpp"

namespace pyrecon {

// Axes that the grid lacks come last, and have one cell of one part.
struct CellDivision {
    Point cells, parts;
    double low = -std::numeric_limits<double>::infinity(), high = std::numeric_limits<double>::infinity();
};

// Shifts the fluid parts of each cell of one component to its mean, and flattens them as far as the bounds need.
// Solid parts are neither read nor changed. It does not allocate.
template <class Real>
void keep_means(const CellDivision& division, FieldView<const Real> means, FieldView<const std::uint8_t> solid,
                FieldView<Real> fine, Index batch = 1);

}  // namespace pyrecon
