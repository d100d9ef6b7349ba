#include "library/model.hpp"

#include "library/basis_plan.hpp"
#include "library/upscaling_plans.hpp"

namespace pyrecon::library {
namespace {

constexpr double kCellSlack = 0.1;  // of a step: the centre of an uneven cell is not quite the mean of its parts' centres

// `shape` is (component, *space). `coordinates` names an array per axis, which the file may lack.
FieldGrid stored_grid(const ModelFile& file, const std::vector<Index>& shape,
                      const std::vector<std::string>& coordinates) {
    if (shape.size() < 2 || shape.size() > 4 || shape[0] < 1 || shape[0] > std::numeric_limits<int>::max())
        throw std::invalid_argument("its grid has an impossible shape");
    pyrecon_grid grid{static_cast<int>(shape[0]), static_cast<int>(shape.size()) - 1, {}, {}};
    for (int a = 0; a < grid.axes; ++a) {
        grid.shape[a] = shape[a + 1];
        if (file.has(coordinates[a])) grid.coordinates[a] = file.values<double>(coordinates[a], {grid.shape[a]});
    }
    try {
        return FieldGrid(grid);
    } catch (const Failure& failure) {
        throw std::invalid_argument(failure.what());
    }
}

Model basis_model(const ModelFile& file) {
    const std::vector<Index>& shape = file.array("mean").shape;
    const FieldGrid grid = stored_grid(file, shape, {"coordinates_0", "coordinates_1", "coordinates_2"});
    const StoredArray& modes = file.array("modes");
    const Index rank = modes.shape.empty() ? 0 : modes.shape[0], taps = file.array("offsets").count / 3;
    std::vector<Index> modes_shape = shape;
    modes_shape.insert(modes_shape.begin(), rank);
    BasisArrays arrays{grid.components(),
                       rank,
                       {grid.view().shape[0], grid.view().shape[1], grid.view().shape[2]},
                       {},
                       file.values<double>("variances", {rank}),
                       file.values<double>("noise", {shape[0]}),
                       file.values<double>("mean", shape),
                       file.values<double>("residual", shape),
                       *file.values<double>("coupling", {}),
                       {taps, file.values<std::int32_t>("offsets", {taps, 3}),
                        file.values<double>("correlations", {shape[0], taps + 1, taps + 1})}};
    if (modes.type == "f4") arrays.modes = file.values<float>("modes", modes_shape);
    else arrays.modes = file.values<double>("modes", modes_shape);
    const auto basis = std::make_shared<const Basis>(arrays);
    return {file.kind(), grid, [=](int threads) { return std::make_unique<BasisPlan>(basis, grid, threads); }};
}

Model upscaling_model(const ModelFile& file) {
    LinearUpscalerArrays arrays;
    file.read("grid", arrays.grid);
    file.read("sources", arrays.sources);
    file.read("solid", arrays.solid);
    file.read("scale", arrays.scale);
    file.read("centre", arrays.centre);
    file.read("taps", arrays.taps);
    file.read("groups", arrays.groups);
    file.read("weights", arrays.weights);
    file.read("encoder", arrays.encoder);
    file.read("local", arrays.local);
    arrays.keeps_coarse = file.has("keeps_coarse") && *file.values<std::uint8_t>("keeps_coarse", {});
    std::vector<float> relative_std;
    file.read("std", relative_std);
    const auto model = std::make_shared<const UpscalingModel>(std::move(arrays), relative_std);
    const LinearUpscaler& upscaler = model->upscaler;
    std::vector<Index> shape{upscaler.components()};
    shape.insert(shape.end(), upscaler.coarse_shape().begin(), upscaler.coarse_shape().begin() + upscaler.dims());
    // These go by letter, so they can be matched to the axes only if every axis has them.
    std::vector<std::string> coordinates;
    for (const char* name : {"coarse_at.x", "coarse_at.y", "coarse_at.z"})
        if (file.has(name)) coordinates.push_back(name);
    if (coordinates.size() + 1 != shape.size()) coordinates.assign(3, "");
    const FieldGrid grid = stored_grid(file, shape, coordinates);
    return {file.kind(), grid, [=](int threads) { return std::make_unique<LearnedPlan>(model, grid, threads); },
            upscaler.has_cells() ? kCellSlack : kJitter};
}

}  // namespace

Model interpret(const ModelFile& file) {
    if (file.kind() == "basis") return basis_model(file);
    if (file.kind() == "linear_upscaler") return upscaling_model(file);
    throw Failure(PYRECON_UNSUPPORTED_MODEL, "libpyrecon cannot run a model of kind '" + file.kind() +
                                                 "'; `pyrecon train --method linear` gives one that it can");
}

}  // namespace pyrecon::library
