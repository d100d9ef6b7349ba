#pragma once

#include "kernels/fill_plan.hpp"

namespace pyrecon {

// A (component, point, time) array with contiguous time; NaN marks gaps.
template <class Real>
struct Series {
    Real* values;
    Index components, snapshots;
    Index component_stride, point_stride;
    // Points to leave alone, with strides by component, point and time; a stride of 0 repeats the mask.
    const bool* solid;
    std::array<Index, 3> solid_strides;
};

// Fills every snapshot's gaps in place from that snapshot's measured points. Snapshots are strided in
// memory, so each thread gathers `block` of them at a time. Returns false if some had nothing measured.
template <class Real>
bool fill_series(const Series<Real>& series, const Grid& grid, FillRule rule, Index block, int threads);

}  // namespace pyrecon
