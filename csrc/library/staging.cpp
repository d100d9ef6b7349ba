#include "library/staging.hpp"

#include <limits>

namespace pyrecon::library {
namespace {

constexpr Index kValuesPerSlab = 1 << 14, kTile = 16;

// Part of one component. `first` and `steps` locate it in the staged snapshot, `offset` and `strides` in the array.
struct Slab {
    Point shape, steps, strides;
    Index first, offset;
};

// Calls move(element of the array, index in the staged snapshot) for each point.
template <class T, class Move>
void walk(const Slab slab, void* data, Move move) {
    T* const start = static_cast<T*>(data) + slab.offset;
    const auto [shape, steps, strides, first, offset] = slab;
    // Where the caller's fastest axis is not ours, tiles keep both sides in the cache.
    const int fast = shape[0] > 1 && std::abs(strides[0]) < std::abs(strides[1]) ? 0 : 1, slow = 1 - fast;
    const bool transposed = shape[fast] > 1 && std::abs(strides[fast]) < std::abs(strides[2]);
    for (Index i = 0; i < shape[slow]; ++i)
        for (Index j = 0; j < shape[fast]; j += transposed ? kTile : 1) {
            T* const line = start + i * strides[slow] + j * strides[fast];
            const Index at = first + i * steps[slow] + j * steps[fast];
            if (transposed) {
                const Index count = std::min(kTile, shape[fast] - j);
                for (Index k = 0; k < shape[2]; ++k)
                    for (Index n = 0; n < count; ++n)
                        move(line[n * strides[fast] + k * strides[2]], at + n * steps[fast] + k);
            } else if (strides[2] == 1) {
                for (Index k = 0; k < shape[2]; ++k) move(line[k], at + k);
            } else {
                for (Index k = 0; k < shape[2]; ++k) move(line[k * strides[2]], at + k);
            }
        }
}

template <class Move>
void walk_real(const Slab& slab, const pyrecon_array& array, Move move) {
    array.type == PYRECON_FLOAT ? walk<float>(slab, array.data, move) : walk<double>(slab, array.data, move);
}

}  // namespace

template <class Visit>
void Staging::for_each_slab(const pyrecon_array* field, Visit visit) const {
    const pyrecon_grid& grid = grid_.view();
    const int outer = 3 - grid.axes;
    const Index slabs =
        std::clamp<Index>(grid_.points() / kValuesPerSlab, 1, std::min<Index>(team_.size(), grid.shape[0]));
    auto task = [&](Index index, int) {
        const Index component = index / slabs, part = index % slabs;
        const pyrecon_array& array = field[component];
        Slab slab{{1, 1, 1}, {}, {}, 0, 0};
        std::copy_n(grid.shape, grid.axes, slab.shape.begin() + outer);
        std::copy_n(array.strides, grid.axes, slab.strides.begin() + outer);
        slab.steps = {slab.shape[1] * slab.shape[2], slab.shape[2], 1};
        if (slab.strides == Point{}) slab.strides = slab.steps;
        const Index start = grid.shape[0] * part / slabs;
        slab.shape[outer] = grid.shape[0] * (part + 1) / slabs - start;
        slab.first = component * grid_.points() + start * slab.steps[outer];
        slab.offset = start * slab.strides[outer];
        visit(slab, array);
    };
    team_.run(grid.components * slabs, task);
}

void Staging::read(const pyrecon_array* field, double* values) const {
    for_each_slab(field, [=](const Slab& slab, const pyrecon_array& array) {
        walk_real(slab, array, [=](auto element, Index at) { values[at] = element; });
    });
}

void Staging::read_mask(const pyrecon_array* field, std::uint8_t* mask) const {
    for_each_slab(field, [=](const Slab& slab, const pyrecon_array& array) {
        walk<std::uint8_t>(slab, array.data, [=](std::uint8_t element, Index at) { mask[at] = element; });
    });
}

void Staging::mark_gaps(const pyrecon_array* gaps, const std::uint8_t* solid, double* values) const {
    for_each_slab(gaps, [=](const Slab& slab, const pyrecon_array& array) {
        walk<std::uint8_t>(slab, array.data, [=](std::uint8_t gap, Index at) {
            // A look-up in place of a branch, which random gaps would defeat.
            const double choices[] = {values[at], std::numeric_limits<double>::quiet_NaN()};
            values[at] = choices[(gap != 0) & (solid[at] == 0)];
        });
    });
}

void Staging::write(const double* values, const pyrecon_array* field) const {
    for_each_slab(field, [=](const Slab& slab, const pyrecon_array& array) {
        walk_real(slab, array, [=](auto& element, Index at) { element = values[at]; });
    });
}

}  // namespace pyrecon::library
