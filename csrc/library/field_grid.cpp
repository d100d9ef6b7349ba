#include "library/field_grid.hpp"

namespace pyrecon::library {
namespace {

constexpr Index kMostPerAxis = 1 << 30, kMostValues = Index{1} << 40;
constexpr double kMostStretch = 1e12;  // the grid's extent over its finest step
constexpr double kFloatRounding = 1.2e-7;

double mean_step(const std::vector<double>& at) {
    return at.size() > 1 ? std::abs(at.back() - at.front()) / (at.size() - 1) : 0;
}

}  // namespace

FieldGrid::FieldGrid(const pyrecon_grid& grid) : view_{grid.components, grid.axes, {1, 1, 1}, {}} {
    require_argument(grid.axes >= 1 && grid.axes <= 3, "a grid has 1 to 3 axes");
    require_argument(grid.components >= 1, "a grid has at least one component");
    Index values = grid.components;
    for (int a = 0; a < grid.axes; ++a) {
        const Index length = view_.shape[a] = grid.shape[a];
        require_argument(length >= 1, "each axis of a grid has at least one point");
        require_argument(length <= kMostPerAxis && length <= kMostValues / values, "the grid is too large");
        values *= length;
    }
    double finest = HUGE_VAL, extent = 0;
    for (int a = 0; a < grid.axes; ++a) {
        if (!grid.coordinates[a]) continue;
        std::vector<double>& at = coordinates_[a];
        at.assign(grid.coordinates[a], grid.coordinates[a] + grid.shape[a]);
        view_.coordinates[a] = at.data();
        const double direction = at.back() < at.front() ? -1 : 1;
        for (std::size_t i = 0; i < at.size(); ++i) {
            const double step = i > 0 ? direction * (at[i] - at[i - 1]) : HUGE_VAL;
            require_argument(std::abs(at[i]) < 1e100 && step > 1e-100, "coordinates must rise or fall steadily");
            finest = std::min(finest, step);
        }
        extent = std::max(extent, std::abs(at.back() - at.front()));
    }
    require_argument(extent / finest < kMostStretch, "the finest step is too small beside the grid's extent");
}

FieldGrid FieldGrid::reshaped(const Index* shape) const {
    pyrecon_grid grid{view_.components, view_.axes, {}, {}};
    std::copy_n(shape, grid.axes, grid.shape);
    return FieldGrid(grid);
}

std::vector<std::vector<double>> FieldGrid::distances() const {
    // An axis without coordinates is taken to be as fine as the others.
    double steps = 0, known = 0;
    for (const auto& at : coordinates_) steps += mean_step(at), known += at.size() > 1;
    std::vector<std::vector<double>> axes;
    for (int a = 0; a < view_.axes; ++a) {
        const std::vector<double>& at = coordinates_[a];
        const double step = !at.empty() ? mean_step(at) : known > 0 ? steps / known : 1;
        std::vector<double> even(view_.shape[a]), given(at.size());
        for (std::size_t i = 0; i < even.size(); ++i) even[i] = i * step;
        bool uneven = false;
        for (std::size_t i = 0; i < at.size(); ++i) {
            given[i] = std::abs(at[i] - at[0]);
            uneven |= std::abs(given[i] - even[i]) > kJitter * step;
        }
        axes.push_back(std::move(uneven ? given : even));
    }
    return axes;
}

void FieldGrid::require_same(const FieldGrid& callers, double slack) const {
    if (describe() != callers.describe())
        throw Failure(PYRECON_GRID_MISMATCH, "the model takes " + describe() + ", not " + callers.describe() +
                                                 "; leave ghost cells out, and give the axes in the order x, y, z");
    for (int a = 0; a < view_.axes; ++a) {
        const std::vector<double>&own = coordinates_[a], &other = callers.coordinates_[a];
        if (own.size() < 2 || other.empty()) continue;
        for (std::size_t i = 0; i < own.size(); ++i) {
            const double step = std::abs(own[i] - own[i > 0 ? i - 1 : 1]);
            if (std::abs(own[i] - other[i]) > slack * step + kFloatRounding * std::abs(own[i]))
                throw Failure(PYRECON_GRID_MISMATCH, std::string("the model was fitted at other ") + "xyz"[a] +
                                                         " coordinates, from point " + std::to_string(i) +
                                                         " on; fit it on this grid, or pass no coordinates");
        }
    }
}

std::string FieldGrid::describe() const {
    std::string text = std::to_string(components()) + (components() == 1 ? " component on " : " components on ");
    for (int a = 0; a < view_.axes; ++a) text += (a ? " x " : "") + std::to_string(view_.shape[a]);
    return text + " points";
}

}  // namespace pyrecon::library
