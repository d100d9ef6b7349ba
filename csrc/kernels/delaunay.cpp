#include "kernels/delaunay.hpp"

#include <limits>
#include <utility>

namespace pyrecon {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int kMaxPivots = 1000;
// Grids are full of ties. Pivoting for a point nudged off p in no special direction keeps the method from cycling.
constexpr double kNudge[3] = {1.0e-7, 0.6180339e-7, 0.2718281e-7};

// Visits `start`, then outward on both sides for as long as `visit` returns true.
template <class Visit>
void walk_outward(Index start, Index first, Index last, Visit visit) {
    for (Index i = start; i >= first && visit(i); --i) {}
    for (Index i = start + 1; i <= last && visit(i); ++i) {}
}

// A basis of the linear programme: measured points, and slacks that miss p along one axis at a penalty.
template <int Dims>
struct Basis {
    static constexpr int kRows = Dims + 1;
    static constexpr Index kSlack = -1;
    double inverse[kRows][kRows] = {};
    double cost[kRows] = {};
    Index point[kRows];
    double nudged[kRows];

    double weight(int row) const { return inverse[row][Dims]; }

    std::array<double, kRows> duals(double penalty) const {
        std::array<double, kRows> dual{};
        for (int row = 0; row < kRows; ++row)
            for (int i = 0; i < kRows; ++i) dual[i] += (point[row] == kSlack ? penalty : cost[row]) * inverse[row][i];
        return dual;
    }

    bool pivot(const double* column, Index entering, double entering_cost) {
        double direction[kRows] = {}, shortest = kInfinity;
        int leaving = -1;
        for (int row = 0; row < kRows; ++row) {
            double level = 0, size = 0;
            for (int i = 0; i < kRows; ++i) {
                direction[row] += inverse[row][i] * column[i];
                size += std::abs(inverse[row][i] * column[i]);
                level += inverse[row][i] * nudged[i];
            }
            if (direction[row] > 1e-9 * (size + 1) && level < shortest * direction[row]) {
                shortest = level / direction[row];
                leaving = row;
            }
        }
        if (leaving < 0) return false;
        const double scale = 1 / direction[leaving];
        for (double& entry : inverse[leaving]) entry *= scale;
        for (int row = 0; row < kRows; ++row)
            if (row != leaving)
                for (int i = 0; i < kRows; ++i) inverse[row][i] -= direction[row] * inverse[leaving][i];
        point[leaving] = entering;
        cost[leaving] = entering_cost;
        return true;
    }
};

}  // namespace

Delaunay::Delaunay(Grid grid) : grid_(std::move(grid)), neighbours_(grid_.size()) {
    double finest = kInfinity, diagonal_squared = 0;
    for (const Axis& axis : grid_.axes) {
        for (Index i = 1; i < axis.size(); ++i) finest = std::min(finest, axis.spacing_at(i));
        diagonal_squared += std::pow(axis.at.back() - axis.at.front(), 2);
    }
    // Lengths are counted in the finest spacing, so that tolerances do not depend on units.
    if (grid_.dims == 0) finest = 1;
    for (Axis& axis : grid_.axes) {
        for (double& x : axis.at) x /= finest;
        axis.step /= finest;
    }
    penalty_limit_ = 1e3 * diagonal_squared / (finest * finest);
}

bool Delaunay::set_points(const std::uint8_t* state) {
    const auto length = static_cast<std::int32_t>(grid_.axes[2].size());
    first_.fill(grid_.size());
    last_.fill(-1);
    Neighbours* line = neighbours_.data();
    for (Index i = 0; i < grid_.axes[0].size(); ++i)
        for (Index j = 0; j < grid_.axes[1].size(); ++j, line += length, state += length) {
            std::int32_t below = -1, above = -1;
            for (std::int32_t k = 0, back = length - 1; k < length; ++k, --back) {
                // Bit masks in place of branches, which random gaps would defeat.
                below ^= (below ^ k) & -std::int32_t{state[k] == kMeasured};
                above ^= (above ^ back) & -std::int32_t{state[back] == kMeasured};
                line[k].below = below;
                line[back].above = above;
            }
            if (below < 0) continue;
            first_ = {std::min(first_[0], i), std::min(first_[1], j), std::min<Index>(first_[2], above)};
            last_ = {i, std::max(last_[1], j), std::max<Index>(last_[2], below)};
        }
    return last_[0] >= 0;
}

Point Delaunay::origin_near(const Point& p, const Vector& twice_centre) const {
    Point origin{};
    for (int a = 3 - grid_.dims; a < 3; ++a) {
        const Axis& axis = grid_.axes[a];
        origin[a] = std::clamp(axis.nearest(axis.at[p[a]] + twice_centre[a] / 2), first_[a], last_[a]);
    }
    return origin;
}

// Finds the measured point with the least |x|^2 - twice_centre . x, if below `bound`; x is counted from p.
bool Delaunay::search(const Point& p, const Vector& twice_centre, double bound, Point& found) const {
    auto term = [&](int a, Index i) {
        const double x = grid_.axes[a].at[i] - grid_.axes[a].at[p[a]];
        return x * (x - twice_centre[a]);
    };
    const Point origin = origin_near(p, twice_centre);
    const double least_y = term(1, origin[1]), least_z = term(2, origin[2]);
    double best = bound;
    walk_outward(origin[0], first_[0], last_[0], [&](Index i) {
        const double plane = term(0, i);
        if (plane + least_y + least_z >= best) return false;
        walk_outward(origin[1], first_[1], last_[1], [&](Index j) {
            const double line = plane + term(1, j);
            if (line + least_z >= best) return false;
            const Neighbours near = neighbours_[grid_.flat({i, j, origin[2]})];
            for (const Index k : {near.below, near.above}) {
                const double value = k < 0 ? kInfinity : line + term(2, k);
                if (value < best) {
                    best = value;
                    found = {i, j, k};
                }
            }
            return true;
        });
        return true;
    });
    return best < bound;
}

Stencil Delaunay::nearest(const Point& p) const {
    Point found{};
    search(p, {}, kInfinity, found);
    Stencil stencil;
    stencil.add(grid_.flat(found), 1);
    return stencil;
}

template <int Dims>
Stencil Delaunay::solve(const Point& p) const {
    constexpr int kFirstAxis = 3 - Dims;
    constexpr Index kSlack = Basis<Dims>::kSlack;
    double column[Dims + 1];
    auto load_column = [&](const Point& x) {
        double cost = 0;
        for (int i = 0; i < Dims; ++i) {
            const auto& at = grid_.axes[kFirstAxis + i].at;
            column[i] = at[x[kFirstAxis + i]] - at[p[kFirstAxis + i]];
            cost += column[i] * column[i];
        }
        column[Dims] = 1;
        return cost;
    };

    // Start from the nearest point, with slacks that make up its distance.
    Point found{};
    search(p, {}, kInfinity, found);
    Basis<Dims> basis;
    basis.cost[Dims] = load_column(found);
    basis.point[Dims] = grid_.flat(found);
    basis.inverse[Dims][Dims] = basis.nudged[Dims] = 1;
    for (int i = 0; i < Dims; ++i) {
        const double sign = column[i] > 0 ? -1 : 1;
        basis.inverse[i][i] = sign;
        basis.inverse[i][Dims] = -sign * column[i];
        basis.point[i] = kSlack;
        basis.nudged[i] = kNudge[i];
    }

    // The penalty bounds how far the circumcentre strays. An optimum without slack holds for any penalty,
    // so a small one is tried first and keeps the search local.
    double penalty = 4.1 * std::sqrt(basis.cost[Dims]);
    auto improve = [&] {
        const auto dual = basis.duals(penalty);
        Vector twice_centre{};
        double size = std::abs(dual[Dims]);
        for (int i = 0; i < Dims; ++i) {
            if (std::abs(dual[i]) > penalty * (1 + 1e-9)) {
                double slack[Dims + 1] = {};
                slack[i] = dual[i] > 0 ? 1 : -1;
                return basis.pivot(slack, kSlack, 0);
            }
            twice_centre[kFirstAxis + i] = dual[i];
            size += std::abs(dual[i]);
        }
        if (!search(p, twice_centre, dual[Dims] - 1e-11 * size, found)) return false;
        const double cost = load_column(found);
        return basis.pivot(column, grid_.flat(found), cost);
    };
    for (; penalty < 16 * penalty_limit_; penalty *= 16) {
        for (int pivots = 0; pivots < kMaxPivots && improve(); ++pivots) {}
        Stencil stencil;
        double miss = 0;
        for (int row = 0; row <= Dims; ++row) {
            if (basis.point[row] == kSlack) {
                miss += std::abs(basis.weight(row));
            } else if (std::abs(basis.weight(row)) > 1e-14) {
                stencil.add(basis.point[row], basis.weight(row));
                stencil.spread += basis.weight(row) * basis.cost[row];
            }
        }
        if (miss < 1e-9) return stencil;
    }
    return {};
}

Stencil Delaunay::enclosing(const Point& p) const {
    for (int a = 0; a < 3; ++a)
        if (p[a] < first_[a] || p[a] > last_[a]) return {};
    return grid_.dims == 3 ? solve<3>(p) : grid_.dims == 2 ? solve<2>(p) : solve<1>(p);
}

}  // namespace pyrecon
