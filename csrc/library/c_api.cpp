// The functions of pyrecon.h. Every exception ends here.
#include <cfenv>
#include <cstdio>
#include <system_error>

#include "library/filling_plan.hpp"
#include "library/model.hpp"
#include "library/upscaling_plans.hpp"

using namespace pyrecon::library;

struct pyrecon_model {
    Model model;
};

struct pyrecon_plan {
    std::unique_ptr<Plan> plan;
};

namespace {

// Solvers often trap invalid operations, but NaN is ordinary data here. A plan's threads inherit this setting.
class WithoutTraps {
public:
    WithoutTraps() { std::feholdexcept(&callers_); }
    ~WithoutTraps() { std::fesetenv(&callers_); }

private:
    std::fenv_t callers_;
};

// `path` names the model file that is being read, if one is.
template <class Work>
pyrecon_status guarded(pyrecon_error* error, Work work, const char* path = nullptr) noexcept {
    auto fail = [&](pyrecon_status status, const char* before, const char* cause = "", const char* after = "") {
        if (error)
            std::snprintf(error->message, sizeof error->message, "%.256s%s%s%s%s", path ? path : "", path ? ": " : "",
                          before, cause, after);
        return status;
    };
    try {
        const WithoutTraps quiet;
        work();
        if (error) error->message[0] = '\0';
        return PYRECON_OK;
    } catch (const Failure& failure) {
        return fail(failure.status, failure.what());
    } catch (const std::invalid_argument& flaw) {
        return fail(PYRECON_BAD_ARGUMENT, flaw.what());
    } catch (const std::bad_alloc&) {
        return fail(PYRECON_NO_RESOURCES, "out of memory; use a smaller grid or fewer modes");
    } catch (const std::system_error& cause) {
        return fail(PYRECON_NO_RESOURCES, "a thread could not start (", cause.what(), "); ask for fewer");
    } catch (const std::exception& cause) {
        return fail(PYRECON_INTERNAL_ERROR, "internal error: ", cause.what());
    } catch (...) {
        return fail(PYRECON_INTERNAL_ERROR, "internal error");
    }
}

template <class Handle, class Make>
pyrecon_status create(Handle** handle, pyrecon_error* error, Make make, const char* path = nullptr) noexcept {
    return guarded(error, [&] {
        require_argument(handle, "the pointer that receives the result is null");
        *handle = nullptr;
        *handle = new Handle{make()};
    }, path);
}

template <class Read>
Model load(Read read) {
    try {
        return interpret(read());
    } catch (const std::invalid_argument& flaw) {
        throw Failure(PYRECON_DAMAGED_MODEL, std::string("the model file is damaged (") + flaw.what() +
                                                 "); copy it again, or fit the model again");
    }
}

FieldGrid checked(const pyrecon_grid* grid) {
    require_argument(grid, "the grid is null");
    return FieldGrid(*grid);
}

}  // namespace

const char* pyrecon_version(void) { return PYRECON_VERSION; }

pyrecon_status pyrecon_model_load(const char* path, pyrecon_model** model, pyrecon_error* error) {
    return create(model, error, [&] {
        require_argument(path, "the path is null");
        return load([&] { return ModelFile::open(path); });
    }, path);
}

pyrecon_status pyrecon_model_from_bytes(const void* bytes, size_t size, pyrecon_model** model, pyrecon_error* error) {
    return create(model, error, [&] {
        require_argument(bytes || size == 0, "the bytes are null");
        return load([&] { return ModelFile::copy(bytes, size); });
    });
}

const char* pyrecon_model_kind(const pyrecon_model* model) { return model ? model->model.kind.c_str() : nullptr; }

const pyrecon_grid* pyrecon_model_grid(const pyrecon_model* model) {
    return model ? &model->model.grid.view() : nullptr;
}

void pyrecon_model_free(pyrecon_model* model) { delete model; }

pyrecon_status pyrecon_plan_fill(const pyrecon_grid* grid, int threads, pyrecon_plan** plan, pyrecon_error* error) {
    return create(plan, error, [&] { return std::make_unique<FillingPlan>(checked(grid), threads); });
}

pyrecon_status pyrecon_plan_cubic(const pyrecon_grid* grid, const ptrdiff_t* fine_shape, int centering, int threads,
                                  pyrecon_plan** plan, pyrecon_error* error) {
    return create(plan, error, [&] {
        require_argument(fine_shape, "the fine shape is null");
        require_argument(centering == PYRECON_NODES || centering == PYRECON_CELLS, "the centering is unknown");
        const FieldGrid coarse = checked(grid);
        const auto places = centering == PYRECON_CELLS ? pyrecon::Centering::cell : pyrecon::Centering::node;
        return std::make_unique<CubicPlan>(coarse, coarse.reshaped(fine_shape), places, threads);
    });
}

pyrecon_status pyrecon_plan_model(const pyrecon_model* model, const pyrecon_grid* grid, int threads,
                                  pyrecon_plan** plan, pyrecon_error* error) {
    return create(plan, error, [&] {
        require_argument(model, "the model is null");
        model->model.grid.require_same(checked(grid), model->model.slack);
        return model->model.make_plan(threads);
    });
}

const pyrecon_grid* pyrecon_plan_output(const pyrecon_plan* plan) {
    return plan ? &plan->plan->output().view() : nullptr;
}

void pyrecon_plan_free(pyrecon_plan* plan) { delete plan; }

pyrecon_status pyrecon_run(pyrecon_plan* plan, const pyrecon_snapshot* snapshot, pyrecon_report* report,
                           pyrecon_error* error) {
    return guarded(error, [&] {
        require_argument(plan && snapshot, "the plan or the snapshot is null");
        const pyrecon_report outcome = plan->plan->run(*snapshot);
        if (report) *report = outcome;
    });
}
