#pragma once

#include <functional>

#include "library/model_file.hpp"
#include "library/plan.hpp"

namespace pyrecon::library {

// A checked model, independent of the file that it came from. Its plans keep alive what they need of it.
struct Model {
    std::string kind;
    FieldGrid grid;  // of the snapshots that it takes
    std::function<std::unique_ptr<Plan>(int threads)> make_plan;
    double slack = kJitter;  // of a step: how far the caller's coordinates may be from the grid's
};

Model interpret(const ModelFile& file);

}  // namespace pyrecon::library
