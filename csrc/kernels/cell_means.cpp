#include "kernels/cell_means.hpp"

#include <type_traits>

namespace pyrecon {
namespace {

constexpr Index kSnapshotsAtOnce = 64;

template <class Visit>
[[gnu::always_inline]] inline void for_each_point(const Point& counts, Visit visit) {
    for (Index i = 0; i < counts[0]; ++i)
        for (Index j = 0; j < counts[1]; ++j)
            for (Index k = 0; k < counts[2]; ++k) visit(Point{i, j, k});
}

template <class T>
FieldView<T> moved(FieldView<T> view, const Point& to, Index time) {
    view.data = &view.at(to, time);
    return view;
}

// The views start at the cell. Sums are of departures from the mean, so that a large level costs no precision.
template <class Real, class Count>
void keep_mean(const CellDivision& division, FieldView<const Real> means, FieldView<const std::uint8_t> solid,
               FieldView<Real> fine, Count count) {
    Real mean[kSnapshotsAtOnce], shift[kSnapshotsAtOnce], fluid[kSnapshotsAtOnce], scale[kSnapshotsAtOnce];
    for (Index t = 0; t < count; ++t) mean[t] = means.at({}, t), shift[t] = fluid[t] = 0, scale[t] = 1;
    auto for_each_fluid_value = [&](auto visit) {
        for_each_point(division.parts, [&](const Point& part) {
            if (solid.time_stride != 0) {
                for (Index t = 0; t < count; ++t)
                    if (!solid.at(part, t)) visit(fine.at(part, t), t);
            } else if (!solid.at(part)) {
                for (Index t = 0; t < count; ++t) visit(fine.at(part, t), t);
            }
        });
    };
    for_each_fluid_value([&](Real value, Index t) { shift[t] += value - mean[t], fluid[t] += 1; });
    for (Index t = 0; t < count; ++t) shift[t] /= std::max<Real>(fluid[t], 1);
    if (std::isfinite(division.low) || std::isfinite(division.high))
        for_each_fluid_value([&](Real value, Index t) {
            const Real departure = value - mean[t] - shift[t];
            const Real room = (departure > 0 ? division.high : division.low) - mean[t];
            scale[t] = departure == 0 ? scale[t] : std::clamp<Real>(room / departure, 0, scale[t]);
        });
    for_each_fluid_value([&](Real& value, Index t) { value = mean[t] + scale[t] * (value - mean[t] - shift[t]); });
}

}  // namespace

template <class Real>
void keep_means(const CellDivision& division, FieldView<const Real> means, FieldView<const std::uint8_t> solid,
                FieldView<Real> fine, Index batch) {
    for_each_point(division.cells, [&](const Point& cell) {
        const Point first{cell[0] * division.parts[0], cell[1] * division.parts[1], cell[2] * division.parts[2]};
        auto keep = [&](Index start, auto count) {
            keep_mean(division, moved(means, cell, start), moved(solid, first, start), moved(fine, first, start), count);
        };
        if (batch == 1) return keep(0, std::integral_constant<Index, 1>{});
        for (Index start = 0; start < batch; start += kSnapshotsAtOnce)
            keep(start, std::min(kSnapshotsAtOnce, batch - start));
    });
}

template void keep_means(const CellDivision&, FieldView<const float>, FieldView<const std::uint8_t>, FieldView<float>, Index);
template void keep_means(const CellDivision&, FieldView<const double>, FieldView<const std::uint8_t>, FieldView<double>, Index);

}  // namespace pyrecon
