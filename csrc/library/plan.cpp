#include "library/plan.hpp"

namespace pyrecon::library {
namespace {

constexpr int kMostThreads = 1024;

int checked_threads(int threads) {
    require_argument(threads >= 1 && threads <= kMostThreads, "threads must be from 1 to 1024");
    return threads;
}

enum class Use { mask, read, written };

void check_field(const pyrecon_array* field, const pyrecon_grid& grid, const char* name, Use use) {
    for (int c = 0; field && c < grid.components; ++c) {
        const pyrecon_array& array = field[c];
        auto require = [&](bool holds, const char* otherwise) {
            if (!holds) throw Failure(PYRECON_BAD_ARGUMENT, name + ("[" + std::to_string(c) + "] ") + otherwise);
        };
        require(array.data, "has a null pointer");
        if (use == Use::mask) require(array.type == PYRECON_BYTE, "must have type PYRECON_BYTE");
        else require(array.type == PYRECON_FLOAT || array.type == PYRECON_DOUBLE, "must hold float or double");
        const bool contiguous = std::count(array.strides, array.strides + grid.axes, 0) == grid.axes;
        for (int a = 0; use != Use::mask && !contiguous && a < grid.axes; ++a)
            require(array.strides[a] != 0 || grid.shape[a] == 1, "has a stride of 0; give one for every axis, or none");
        for (int other = 0; use == Use::written && other < c; ++other)
            require(array.data != field[other].data, "has the pointer of another component");
    }
}

}  // namespace

Plan::Plan(const FieldGrid& input, const FieldGrid& output, int threads, Offers offers)
    : input_(input),
      output_(output),
      team_(checked_threads(threads)),
      values_(input.values()),
      std_(offers.std ? output.values() : 0),
      denoised_(offers.denoised ? output.values() : 0),
      solid_(input.values()) {}

void Plan::check(const pyrecon_snapshot& snapshot) const {
    if (snapshot.components != input_.components())
        throw Failure(PYRECON_GRID_MISMATCH, "the plan takes " + std::to_string(input_.components()) +
                                                 " components, not " + std::to_string(snapshot.components));
    require_argument(snapshot.input && snapshot.output, "a snapshot needs input and output; they may be the same");
    require_argument(!snapshot.std || !std_.empty(), "only a model gives std; leave it out, or fit a model");
    require_argument(!snapshot.denoised || !denoised_.empty(), "only a basis gives denoised; leave it out");
    check_field(snapshot.input, input_.view(), "input", Use::read);
    check_field(snapshot.gaps, input_.view(), "gaps", Use::mask);
    check_field(snapshot.solid, input_.view(), "solid", Use::mask);
    check_field(snapshot.output, output_.view(), "output", Use::written);
    check_field(snapshot.std, output_.view(), "std", Use::written);
    check_field(snapshot.denoised, output_.view(), "denoised", Use::written);
}

pyrecon_report Plan::run(const pyrecon_snapshot& snapshot) {
    check(snapshot);
    const Staging inward(input_, team_), outward(output_, team_);
    inward.read(snapshot.input, values_.data());
    if (snapshot.solid) inward.read_mask(snapshot.solid, solid_.data());
    else if (has_solid_) std::fill(solid_.begin(), solid_.end(), 0);
    has_solid_ = snapshot.solid;
    if (snapshot.gaps) inward.mark_gaps(snapshot.gaps, solid_.data(), values_.data());

    const bool single = std::all_of(snapshot.output, snapshot.output + snapshot.components,
                                    [](const pyrecon_array& array) { return array.type == PYRECON_FLOAT; });
    const Outcome outcome = compute({values_.data(), solid_.data(), snapshot.std ? std_.data() : nullptr,
                                     snapshot.denoised ? denoised_.data() : nullptr, single});
    outward.write(outcome.values, snapshot.output);
    if (snapshot.std) outward.write(std_.data(), snapshot.std);
    if (snapshot.denoised) outward.write(denoised_.data(), snapshot.denoised);
    return outcome.report;
}

}  // namespace pyrecon::library
