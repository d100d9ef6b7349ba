/* libpyrecon: repairs and upscales one snapshot at a time. docs/cpp.md is its manual.
 *
 * Make a plan once, then call pyrecon_run for each snapshot. The library has no global state, owns no caller's
 * buffer, and allocates only in the functions that make a model or a plan. No exception leaves it.
 * Threads may share a model. A plan serves one thread at a time. */
#ifndef PYRECON_H
#define PYRECON_H

#include <stddef.h>

#define PYRECON_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum pyrecon_status {
    PYRECON_OK = 0,
    PYRECON_BAD_ARGUMENT = 1,
    PYRECON_BAD_VALUES = 2,        /* infinite or overflowing measurements */
    PYRECON_NOTHING_MEASURED = 3,  /* a component has gaps and nothing to interpolate them from */
    PYRECON_GRID_MISMATCH = 4,     /* the model was fitted on another grid */
    PYRECON_UNREADABLE_FILE = 5,
    PYRECON_DAMAGED_MODEL = 6,
    PYRECON_UNSUPPORTED_MODEL = 7, /* a kind that only Python runs, or a newer format */
    PYRECON_NO_RESOURCES = 8,      /* out of memory or threads */
    PYRECON_INTERNAL_ERROR = 9
} pyrecon_status;

/* Receives the cause of a failure. Every `error` argument may be NULL. */
typedef struct pyrecon_error {
    char message[512];
} pyrecon_error;

typedef struct pyrecon_grid {
    int components;
    int axes;                     /* 1 to 3, in the order x, y, z */
    ptrdiff_t shape[3];           /* points, without ghost cells */
    const double* coordinates[3]; /* rising or falling; NULL for even steps. Read only while a plan is made. */
} pyrecon_grid;

enum { PYRECON_FLOAT = 1, PYRECON_DOUBLE = 2, PYRECON_BYTE = 3 };

/* One component. Point (i, j, k) is element i * strides[0] + j * strides[1] + k * strides[2] of `data`. */
typedef struct pyrecon_array {
    void* data;           /* the first point that is no ghost cell */
    int type;             /* PYRECON_FLOAT or PYRECON_DOUBLE; PYRECON_BYTE for masks */
    ptrdiff_t strides[3]; /* in elements, of either sign; all 0 means contiguous with the last axis fastest */
} pyrecon_array;

/* Each pointer leads to one array per component. All but `input` and `output` may be NULL. */
typedef struct pyrecon_snapshot {
    int components;
    const pyrecon_array* input;    /* NaN marks gaps */
    const pyrecon_array* output;   /* may be the input */
    const pyrecon_array* gaps;     /* nonzero marks more gaps */
    const pyrecon_array* solid;    /* nonzero marks input points that are neither used nor filled */
    const pyrecon_array* std;      /* receives the standard deviation of each output value; models only */
    const pyrecon_array* denoised; /* receives the model's value at measured points too; a basis only */
} pyrecon_snapshot;

typedef struct pyrecon_report {
    ptrdiff_t measured, filled; /* values of the input, over all components */
    /* With a basis; else NaN. */
    double misfit;   /* the part of the measured fluctuation that the basis misses: 0 is none, 1 is all */
    double surprise; /* about 1 for snapshots like the training ones; well above 1 calls for a new basis */
    int reused;      /* 1 if the mask, and so the work that depends on it, is that of the run before */
} pyrecon_report;

enum { PYRECON_NODES = 0, PYRECON_CELLS = 1 };

typedef struct pyrecon_model pyrecon_model;
typedef struct pyrecon_plan pyrecon_plan;

PYRECON_API const char* pyrecon_version(void);

/* Opens a file that Python's save() wrote, or a copy of its bytes. On failure *model is NULL. */
PYRECON_API pyrecon_status pyrecon_model_load(const char* path, pyrecon_model** model, pyrecon_error* error);
PYRECON_API pyrecon_status pyrecon_model_from_bytes(const void* bytes, size_t size, pyrecon_model** model,
                                                    pyrecon_error* error);
/* These results last as long as the model, and are NULL for a NULL model. */
PYRECON_API const char* pyrecon_model_kind(const pyrecon_model* model);
PYRECON_API const pyrecon_grid* pyrecon_model_grid(const pyrecon_model* model);
/* Plans made from the model stay valid. NULL is ignored. */
PYRECON_API void pyrecon_model_free(pyrecon_model* model);

/* `threads` counts the calling one, so 1 starts none. On failure *plan is NULL. */

/* Linear (Delaunay) gap filling. */
PYRECON_API pyrecon_status pyrecon_plan_fill(const pyrecon_grid* grid, int threads, pyrecon_plan** plan,
                                             pyrecon_error* error);
/* Cubic-spline upscaling to `fine_shape`, which has one entry per axis. PYRECON_NODES keeps the first and last point
 * in place; PYRECON_CELLS divides cells and keeps their means. Gaps are filled linearly first. */
PYRECON_API pyrecon_status pyrecon_plan_cubic(const pyrecon_grid* grid, const ptrdiff_t* fine_shape, int centering,
                                              int threads, pyrecon_plan** plan, pyrecon_error* error);
/* Applies a model to snapshots on `grid`, which must be the grid that it was fitted for. */
PYRECON_API pyrecon_status pyrecon_plan_model(const pyrecon_model* model, const pyrecon_grid* grid, int threads,
                                              pyrecon_plan** plan, pyrecon_error* error);
/* The components and shape of `output`, `std` and `denoised`. It lasts as long as the plan; NULL for a NULL plan. */
PYRECON_API const pyrecon_grid* pyrecon_plan_output(const pyrecon_plan* plan);
/* NULL is ignored. */
PYRECON_API void pyrecon_plan_free(pyrecon_plan* plan);

/* Handles one snapshot. On failure no buffer is changed and the plan stays usable. `report` may be NULL. */
PYRECON_API pyrecon_status pyrecon_run(pyrecon_plan* plan, const pyrecon_snapshot* snapshot, pyrecon_report* report,
                                       pyrecon_error* error);

#ifdef __cplusplus
}
#endif

#endif
