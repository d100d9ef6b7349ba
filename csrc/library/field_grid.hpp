#pragma once

#include "kernels/grid.hpp"
#include "library/failure.hpp"

namespace pyrecon::library {

constexpr double kJitter = 0.02;  // of a step: coordinates this close were rounded when they were written

// A checked copy of a pyrecon_grid.
class FieldGrid {
public:
    explicit FieldGrid(const pyrecon_grid& grid);
    FieldGrid(const FieldGrid& other) : FieldGrid(other.view_) {}
    FieldGrid& operator=(const FieldGrid&) = delete;

    const pyrecon_grid& view() const { return view_; }
    int components() const { return view_.components; }
    Index points() const { return view_.shape[0] * view_.shape[1] * view_.shape[2]; }
    Index values() const { return components() * points(); }

    // The same components on another shape, without coordinates.
    FieldGrid reshaped(const Index* shape) const;

    // Per axis, each point's distance from the first, as Python's make_grid gives them.
    std::vector<std::vector<double>> distances() const;

    // Throws unless a model fitted on this grid suits the caller's. Coordinates count where both have them.
    void require_same(const FieldGrid& callers, double slack) const;

private:
    std::string describe() const;

    pyrecon_grid view_;  // its unused axes have one point
    std::vector<double> coordinates_[3];
};

}  // namespace pyrecon::library
