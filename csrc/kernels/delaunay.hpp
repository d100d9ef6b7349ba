#pragma once

#include <cstdint>

#include "kernels/grid.hpp"
#include "kernels/point_state.hpp"

namespace pyrecon {

// A value as a weighted sum of measured points.
struct Stencil {
    int count = 0;
    Index point[6];
    double weight[6];
    double spread = 0;  // sum of weight * |x - p|^2, which the Delaunay simplex minimises

    void add(Index at, double share) {
        point[count] = at;
        weight[count++] = share;
    }
};

// Finds the Delaunay simplex around one grid point without triangulating. Its barycentric weights solve
//   minimise sum w |x - p|^2  subject to  sum w (x - p) = 0,  sum w = 1,  w >= 0.
// In the simplex method on that programme, the point to bring in is the measured one nearest to the
// centre of the current circumsphere, and on a grid that is a short search.
class Delaunay {
public:
    explicit Delaunay(Grid grid);

    // `state` holds a PointState per grid point. Returns whether any is measured; the queries need one.
    bool set_points(const std::uint8_t* state);
    Stencil nearest(const Point& p) const;
    // Has no points if p lies outside the hull of the measured ones.
    Stencil enclosing(const Point& p) const;

private:
    using Vector = std::array<double, 3>;
    struct Neighbours { std::int32_t below, above; };  // nearest measured places on the line; -1 if none

    Point origin_near(const Point& p, const Vector& twice_centre) const;
    bool search(const Point& p, const Vector& twice_centre, double bound, Point& found) const;
    template <int Dims> Stencil solve(const Point& p) const;

    Grid grid_;
    double penalty_limit_;
    std::vector<Neighbours> neighbours_;
    Point first_, last_;  // bounding box of the measured points
};

}  // namespace pyrecon
