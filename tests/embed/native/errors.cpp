#include <cfenv>

#include "harness.hpp"

namespace {

template <class Call>
bool fails(pyrecon_status status, const char* words, Call call) {
    try {
        call();
    } catch (const pyrecon::Error& error) {
        return error.status == status && std::strstr(error.what(), words);
    }
    return false;
}

#define CHECK_FAILS(status, words, call) CHECK(fails(PYRECON_##status, words, [&] { call; }))

void bad_files() {
    CHECK_FAILS(UNREADABLE_FILE, "absent.basis: cannot be read", pyrecon::Model("absent.basis"));
    CHECK_FAILS(UNREADABLE_FILE, "cannot be read", pyrecon::Model("."));
    CHECK_FAILS(UNREADABLE_FILE, "cannot be read", pyrecon::Model(std::string(5000, 'x')));
    CHECK_FAILS(DAMAGED_MODEL, "not a pyrecon model", pyrecon::Model("some text", 9));
    CHECK_FAILS(UNSUPPORTED_MODEL, "'twin_decoder'; `pyrecon train --method linear`", pyrecon::Model("network.model"));
    auto bytes = file_bytes("tiny.basis");
    bytes[8] = 2;
    CHECK_FAILS(UNSUPPORTED_MODEL, "newer", pyrecon::Model(bytes.data(), bytes.size()));
}

void bad_grids() {
    using pyrecon::Plan;
    const double repeated[] = {0, 1, 1}, unknown[] = {0, NAN, 2};
    CHECK_FAILS(BAD_ARGUMENT, "axes", Plan::fill({1, 4, {3, 3, 3}, {}}));
    CHECK_FAILS(BAD_ARGUMENT, "component", Plan::fill({0, 1, {3}, {}}));
    CHECK_FAILS(BAD_ARGUMENT, "point", Plan::fill({1, 2, {3, -3}, {}}));
    CHECK_FAILS(BAD_ARGUMENT, "too large", Plan::fill({1, 3, {1 << 30, 1 << 30, 1 << 30}, {}}));
    CHECK_FAILS(BAD_ARGUMENT, "steadily", Plan::fill({1, 1, {3}, {repeated}}));
    CHECK_FAILS(BAD_ARGUMENT, "steadily", Plan::fill({1, 1, {3}, {unknown}}));
    CHECK_FAILS(BAD_ARGUMENT, "threads", Plan::fill({1, 1, {3}, {}}, 0));
    CHECK_FAILS(BAD_ARGUMENT, "smaller", Plan::cubic({1, 1, {5}, {}}, {3}));
    CHECK_FAILS(BAD_ARGUMENT, "centering", Plan::cubic({1, 1, {5}, {}}, {9}, 7));

    const pyrecon::Model model("tiny.basis");
    CHECK(model.kind() == "basis");
    CHECK_FAILS(GRID_MISMATCH, "2 components on 9 x 8 points, not 2 components on 8 x 9",
                Plan(model, {2, 2, {8, 9}, {}}));
    CHECK_FAILS(GRID_MISMATCH, "not 1 component", Plan(model, {1, 2, {9, 8}, {}}));
    double y[8];
    for (int j = 0; j < 8; ++j) y[j] = 0.1f * j;
    Plan(model, {2, 2, {9, 8}, {nullptr, y}});
    for (double& at : y) at += 0.8;
    CHECK_FAILS(GRID_MISMATCH, "other y coordinates", Plan(model, {2, 2, {9, 8}, {nullptr, y}}));

    const pyrecon::Model upscaler("linear.model");
    const double falling[] = {0, -2, -4, -6, -8, -10};
    CHECK(Plan(upscaler, {2, 2, {7, 6}, {nullptr, falling}}).output().shape[1] == 11);
    CHECK_FAILS(GRID_MISMATCH, "other y coordinates", Plan(upscaler, {2, 2, {7, 6}, {nullptr, y}}));
    CHECK_FAILS(GRID_MISMATCH, "7 x 6", Plan(upscaler, {2, 2, {13, 11}, {}}));
}

void bad_snapshots(const Case& test) {
    pyrecon::Plan plan = test.make(2), fresh = test.make(1);
    const int components = test.grid.components;
    Values input = gappy_snapshot(test.grid, 1), output(components * points_of(plan.output()), 5), spare = output;
    const pyrecon::Field from = contiguous(input, components), to = contiguous(output, components);
    pyrecon::Field too_many = from, null, constant;
    too_many.add(input.data());
    for (int c = 0; c < components; ++c) null.add<float>(nullptr), constant.add<const double>(spare.data());
    CHECK_FAILS(GRID_MISMATCH, "components", plan.run(too_many, too_many));
    CHECK_FAILS(BAD_ARGUMENT, "per component", plan.run(from, too_many));
    CHECK_FAILS(BAD_ARGUMENT, "input[0] has a null pointer", plan.run(null, to));
    CHECK_FAILS(BAD_ARGUMENT, "const", plan.run(from, constant));
    CHECK_FAILS(BAD_ARGUMENT, "needs input and output", plan.run(from, {}));
    CHECK_FAILS(BAD_ARGUMENT, "gaps[0] must have type PYRECON_BYTE", plan.run(from, to, {from, {}, {}, {}}));
    if (!test.has_std)
        CHECK_FAILS(BAD_ARGUMENT, "std", plan.run(from, to, {{}, {}, contiguous(spare, components), {}}));
    input.back() = INFINITY;
    CHECK_FAILS(BAD_VALUES, "infinite", plan.run(from, to));
    std::fill(input.begin(), input.end(), NAN);
    if (!test.has_std) CHECK_FAILS(NOTHING_MEASURED, "component 0", plan.run(from, to));
    CHECK(same(output, spare));
    Values good = gappy_snapshot(test.grid, 1);
    good.back() = 0.5;
    CHECK(same(run(plan, good, test.has_std).values, run(fresh, good, test.has_std).values));
}

void floating_point_traps([[maybe_unused]] const Case& test) {
#ifdef __GLIBC__
    Values input = gappy_snapshot(test.grid, 1);
    input.back() = std::numeric_limits<double>::signaling_NaN();
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    const int traps = fegetexcept();
    pyrecon::Plan plan = test.make(2);
    run(plan, input, test.has_std);
    CHECK(fedisableexcept(FE_ALL_EXCEPT) == traps);
#endif
}

void null_arguments() {
    pyrecon_model* model;
    pyrecon_plan* plan;
    const pyrecon_grid grid{1, 1, {3}, {}};
    for (const pyrecon_status status :
         {pyrecon_model_load(nullptr, &model, nullptr), pyrecon_model_load("tiny.basis", nullptr, nullptr),
          pyrecon_model_from_bytes(nullptr, 100, &model, nullptr), pyrecon_plan_fill(nullptr, 1, &plan, nullptr),
          pyrecon_plan_fill(&grid, 1, nullptr, nullptr), pyrecon_plan_cubic(&grid, nullptr, 0, 1, &plan, nullptr),
          pyrecon_plan_model(nullptr, &grid, 1, &plan, nullptr), pyrecon_run(nullptr, nullptr, nullptr, nullptr)})
        CHECK(status == PYRECON_BAD_ARGUMENT);
    CHECK(!model && !plan && !pyrecon_model_kind(nullptr) && !pyrecon_model_grid(nullptr) &&
          !pyrecon_plan_output(nullptr));
}

}  // namespace

void test_errors() {
    bad_files();
    bad_grids();
    null_arguments();
    for (const Case& test : all_cases()) {
        bad_snapshots(test);
        floating_point_traps(test);
    }
}
