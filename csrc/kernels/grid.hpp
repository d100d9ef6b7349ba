#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

namespace pyrecon {

using Index = std::ptrdiff_t;
using Point = std::array<Index, 3>;

// Strictly increasing coordinates.
struct Axis {
    std::vector<double> at{0.0};
    double step = 0;  // 0 if the spacing is uneven, or there is one point

    Index size() const { return static_cast<Index>(at.size()); }

    Index nearest(double x) const {
        if (step > 0) return static_cast<Index>(std::clamp((x - at[0]) / step, 0.0, size() - 1.0) + 0.5);
        const Index above = std::lower_bound(at.begin(), at.end() - 1, x) - at.begin();
        return above - (above > 0 && x - at[above - 1] < at[above] - x);
    }

    double spacing_at(Index i) const { return i > 0 ? at[i] - at[i - 1] : at[1] - at[0]; }
};

// Up to three axes in C order. Axes of one point are dropped, and the rest take the last places.
struct Grid {
    std::array<Axis, 3> axes;
    int dims = 0;

    explicit Grid(const std::vector<std::vector<double>>& coordinates) {
        for (auto given = coordinates.rbegin(); given != coordinates.rend(); ++given) {
            if (given->size() < 2) continue;
            Axis& axis = axes[2 - dims++];
            axis.at = *given;
            const double step = (given->back() - given->front()) / (axis.size() - 1);
            axis.step = step;
            for (Index i = 1; i < axis.size(); ++i)
                if (std::abs(axis.spacing_at(i) - step) > 1e-10 * step) axis.step = 0;
        }
    }

    Index size() const { return axes[0].size() * axes[1].size() * axes[2].size(); }
    Index flat(const Point& p) const { return (p[0] * axes[1].size() + p[1]) * axes[2].size() + p[2]; }
    Index stride(int axis) const { return flat({axis == 0, axis == 1, axis == 2}); }
    bool even() const {
        return std::all_of(axes.end() - dims, axes.end(), [](const Axis& axis) { return axis.step > 0; });
    }
};

}  // namespace pyrecon
