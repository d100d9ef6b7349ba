#pragma once

#include <cstdint>

#include "kernels/thread_team.hpp"
#include "library/field_grid.hpp"

namespace pyrecon::library {

// Moves snapshots between the caller's strided arrays and the contiguous doubles that the kernels work on.
// Everything is read before anything is written, so the caller's arrays may overlap.
class Staging {
public:
    Staging(const FieldGrid& grid, ThreadTeam& team) : grid_(grid), team_(team) {}

    void read(const pyrecon_array* field, double* values) const;
    void read_mask(const pyrecon_array* field, std::uint8_t* mask) const;
    // Writes NaN where `gaps` is set and `solid` is not.
    void mark_gaps(const pyrecon_array* gaps, const std::uint8_t* solid, double* values) const;
    void write(const double* values, const pyrecon_array* field) const;

private:
    template <class Visit>
    void for_each_slab(const pyrecon_array* field, Visit visit) const;

    const FieldGrid& grid_;
    ThreadTeam& team_;
};

}  // namespace pyrecon::library
