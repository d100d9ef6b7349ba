#include "kernels/spline_line.hpp"

#include <stdexcept>

namespace pyrecon {
namespace {

using Line = Resampler::Line;

// The lengths of the intervals between points, or of the cells.
std::vector<double> widths_of(const AxisRefinement& axis, bool cells) {
    const auto& at = axis.coarse;
    std::vector<double> gaps;
    for (std::size_t i = 1; i < at.size(); ++i) gaps.push_back(at[i] - at[i - 1]);
    if (axis.period > 0) gaps.push_back(axis.period - (at.back() - at.front()));
    // Moments are kept in units of the first step, so that the coordinates' units cannot overflow a float.
    const double unit = gaps[0];
    for (double& gap : gaps) {
        if (!(gap > 0) || !std::isfinite(gap))
            throw std::invalid_argument("coordinates must increase strictly, and span less than their period");
        gap /= unit;
    }
    if (!cells) return gaps;
    std::vector<double> widths(at.size());
    for (std::size_t i = 0; i < at.size(); ++i) {
        const double before = i > 0 ? gaps[i - 1] : axis.period > 0 ? gaps.back() : gaps[0];
        widths[i] = (before + gaps[std::min(i, gaps.size() - 1)]) / 2;
    }
    return widths;
}

// Factorises the tridiagonal system; a periodic one is mended afterwards by the Sherman-Morrison formula.
void plan_knots(Line& line, const std::vector<double>& widths, bool periodic, bool cells, bool coupled) {
    const Index intervals = widths.size(), count = intervals + !periodic, n = line.coarse_count;
    const double corner = periodic && coupled ? widths.back() / 6 : 0, pivot = -(widths.back() + widths[0]) / 3;
    line.knots.resize(count);
    for (Index k = 0; k < count; ++k) {
        auto& knot = line.knots[k] = {};
        if (!periodic && (k == 0 || k == intervals)) {
            // A straight cell at the end takes its slope from its one neighbour.
            if (!coupled) knot = {k ? n - 2 : 0, k ? n - 1 : 1, 0, 1 / widths[k ? n - 1 : 0], 0, 0, 0, 0};
            continue;
        }
        const double before = widths[(k + intervals - 1) % intervals], after = widths[k];
        const double lower = coupled && k > 0 ? before / 6 : 0, upper = coupled && k + 1 < count ? after / 6 : 0;
        double diagonal = (before + after) / (coupled ? 3 : 2), spike = 0;
        if (corner > 0 && k == 0) diagonal -= pivot, spike = pivot;
        if (corner > 0 && k == count - 1) diagonal -= corner * corner / pivot, spike = corner;
        if (k > 0) diagonal -= lower * line.knots[k - 1].upper, spike -= lower * line.knots[k - 1].wrap;
        knot = {(k + n - 1) % n,  k, (k + 1) % n, (cells ? 1 : -1 / before) / diagonal, cells ? 0 : 1 / after / diagonal,
                lower / diagonal, upper / diagonal, spike / diagonal};
    }
    if (corner == 0) return;
    for (Index k = count - 2; k >= 0; --k) line.knots[k].wrap -= line.knots[k].upper * line.knots[k + 1].wrap;
    line.wrap_first = 1 / (1 + line.knots[0].wrap + corner / pivot * line.knots.back().wrap);
    line.wrap_last = line.wrap_first * corner / pivot;
}

double bend(double t) { return (t * t * t - t) / 6; }

void plan_points(Line& line, const std::vector<double>& widths, bool periodic) {
    const Index intervals = widths.size(), steps = line.fine_count - !periodic;
    for (Index j = 0; j < line.fine_count; ++j) {
        const Index left = j * intervals / steps, right = (left + 1) % line.coarse_count;
        const double t = static_cast<double>(j * intervals % steps) / steps;
        const double area = t > 0 ? widths[left] * widths[left] : 0;
        line.pieces.push_back({left, right, right, 1, t, area * bend(1 - t), area * bend(t), t == 0, true});
    }
}

void plan_cells(Line& line, const std::vector<double>& widths, bool cubic) {
    const Index n = line.coarse_count, m = line.fine_count, knots = line.knots.size();
    // Edges are counted in 1 / m of a coarse cell.
    for (Index j = 0; j < m; ++j) {
        const std::size_t first = line.pieces.size();
        double length = 0;
        for (Index from = j * n, to; from < (j + 1) * n; from = to) {
            const Index cell = from / m;
            to = std::min((j + 1) * n, (cell + 1) * m);
            const double a = static_cast<double>(from - cell * m) / m, b = static_cast<double>(to - cell * m) / m;
            const double width = widths[cell], straight = (b - a) * (a + b - 1) / 4;
            line.pieces.push_back({cell, cell, (cell + 1) % knots, (b - a) * width, 0,
                                   width * width * (cubic ? bend(1 - b) - bend(1 - a) : straight),
                                   width * width * (cubic ? bend(b) - bend(a) : straight), false, to == (j + 1) * n});
            length += (b - a) * width;
        }
        for (auto piece = line.pieces.begin() + first; piece != line.pieces.end(); ++piece)
            piece->share /= length, piece->bend_left /= length, piece->bend_right /= length;
    }
}

}  // namespace

Line plan_line(const AxisRefinement& axis, Order order, Centering centering) {
    Line line{static_cast<Index>(axis.coarse.size()), axis.fine_count, {}, {}};
    const bool cells = centering == Centering::cell, cubic = order == Order::cubic, periodic = axis.period > 0;
    constexpr Index kLongest = Index{1} << 28;
    if (line.coarse_count < 1 || line.fine_count < std::min<Index>(line.coarse_count, 2) ||
        std::max(line.coarse_count, line.fine_count) > kLongest)
        throw std::invalid_argument("an axis has too few or too many points");
    if (line.coarse_count == 1 || line.coarse_count == line.fine_count) {
        for (Index j = 0; j < line.fine_count; ++j)
            line.pieces.push_back({j % line.coarse_count, 0, 0, 1, 0, 0, 0, true, true});
        return line;
    }
    const auto widths = widths_of(axis, cells);
    if (cubic || cells) plan_knots(line, widths, periodic, cells, cubic);
    if (cells) plan_cells(line, widths, cubic);
    else plan_points(line, widths, periodic);
    return line;
}

}  // namespace pyrecon
