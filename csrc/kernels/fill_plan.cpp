#include "kernels/fill_plan.hpp"

#include <limits>

namespace pyrecon {
namespace {

// On an even plane, the twelve nearest points nearly always decide the triangle.
constexpr int kPatternSize = 12, kPatternReach = 2;
constexpr int kPattern[kPatternSize][2] = {{-1, 0}, {1, 0},  {0, -1}, {0, 1}, {-1, -1}, {-1, 1},
                                           {1, -1}, {1, 1},  {-2, 0}, {2, 0}, {0, -2},  {0, 2}};
constexpr int kWindowCentre = kPatternReach + 1, kWindow = 2 * kWindowCentre + 1;

std::vector<double> window_axis(double step) {
    std::vector<double> at(kWindow);
    for (int i = 0; i < kWindow; ++i) at[i] = i * step;
    return at;
}

}  // namespace

FillPlan::FillPlan(const Grid& grid, FillRule rule)
    : grid_(grid), rule_(rule), delaunay_(grid), state_(grid.size(), kSolid) {
    if (!grid.even()) return;
    double finest = std::numeric_limits<double>::infinity();
    for (int a = 3 - grid.dims; a < 3; ++a) finest = std::min(finest, grid.axes[a].step);
    for (int a = 3 - grid.dims; a < 3; ++a)
        if (grid.axes[a].step < finest * (1 + 1e-10)) finest_axes_.push_back(a);
    if (grid.dims == 2) {
        window_.emplace(Grid({window_axis(grid.axes[1].step), window_axis(grid.axes[2].step)}));
        patterns_.resize(1 << kPatternSize);
    }
}

void FillPlan::reserve() {
    gaps_.reserve(state_.size());
    terms_.reserve(state_.size() * 2 * grid_.dims);
}

bool FillPlan::set_mask(const std::uint8_t* state) {
    if (std::equal(state_.begin(), state_.end(), state)) return solvable_;
    std::copy_n(state, state_.size(), state_.begin());
    gaps_.clear();
    terms_.clear();
    if (!delaunay_.set_points(state)) return solvable_ = std::find(state_.begin(), state_.end(), kGap) == state_.end();
    Index flat = 0;
    for (Index i = 0; i < grid_.axes[0].size(); ++i)
        for (Index j = 0; j < grid_.axes[1].size(); ++j)
            for (Index k = 0; k < grid_.axes[2].size(); ++k, ++flat) {
                if (state[flat] != kGap) continue;
                const Stencil stencil = stencil_at({i, j, k});
                gaps_.push_back({flat, stencil.count});
                for (int n = 0; n < stencil.count; ++n) terms_.push_back({stencil.point[n], stencil.weight[n]});
            }
    return solvable_ = true;
}

Stencil FillPlan::stencil_at(const Point& p) {
    if (rule_ == FillRule::nearest) return delaunay_.nearest(p);
    Stencil stencil = window_ ? by_pattern(p) : Stencil{};
    if (stencil.count == 0) stencil = opposite_pairs(p);
    if (stencil.count == 0) stencil = delaunay_.enclosing(p);
    return stencil.count > 0 ? stencil : delaunay_.nearest(p);
}

// No points are nearer than two opposite neighbours on a finest axis. Tied pairs are averaged.
Stencil FillPlan::opposite_pairs(const Point& p) const {
    Stencil stencil;
    const Index flat = grid_.flat(p);
    for (const int a : finest_axes_) {
        if (p[a] == 0 || p[a] + 1 == grid_.axes[a].size()) continue;
        const Index stride = grid_.stride(a);
        stencil.point[stencil.count] = flat - stride;
        stencil.point[stencil.count + 1] = flat + stride;
        stencil.count += 2 * (state_[flat - stride] & state_[flat + stride] & kMeasured);
    }
    if (stencil.count > 0) std::fill_n(stencil.weight, 6, 1.0 / stencil.count);
    return stencil;
}

Stencil FillPlan::by_pattern(const Point& p) {
    for (const int a : {1, 2})
        if (p[a] < kPatternReach || p[a] + kPatternReach >= grid_.axes[a].size()) return {};
    const Index flat = grid_.flat(p), stride = grid_.stride(1);
    unsigned pattern = 0;
    for (int n = 0; n < kPatternSize; ++n)
        pattern |= (state_[flat + kPattern[n][0] * stride + kPattern[n][1]] & kMeasured) << n;
    auto& known = patterns_[pattern];
    if (!known) {
        known = opposite_pairs(p);
        for (int n = 0; n < known->count; ++n) known->point[n] -= flat;
        if (known->count == 0) known = solve_pattern(pattern);
    }
    Stencil stencil = *known;
    for (int n = 0; n < stencil.count; ++n) stencil.point[n] += flat;
    return stencil;
}

// The stencil as offsets from its gap; none if points beyond the pattern could change it.
Stencil FillPlan::solve_pattern(unsigned pattern) {
    auto solve_with = [&](PointState beyond) {
        std::uint8_t state[kWindow * kWindow];
        std::fill_n(state, kWindow * kWindow, beyond);
        std::uint8_t* centre = state + kWindowCentre * kWindow + kWindowCentre;
        *centre = kGap;
        for (int n = 0; n < kPatternSize; ++n) centre[kPattern[n][0] * kWindow + kPattern[n][1]] = pattern >> n & 1;
        return window_->set_points(state) ? window_->enclosing({0, kWindowCentre, kWindowCentre}) : Stencil{};
    };
    Stencil stencil = solve_with(kGap);
    if (stencil.spread > solve_with(kMeasured).spread * (1 + 1e-10)) return {};
    for (int n = 0; n < stencil.count; ++n) {
        const Index at = stencil.point[n];
        stencil.point[n] = (at / kWindow - kWindowCentre) * grid_.stride(1) + at % kWindow - kWindowCentre;
    }
    return stencil;
}

}  // namespace pyrecon
