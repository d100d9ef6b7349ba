/* Fills the flagged points of a field whose x runs fastest, as in Fortran, and then upscales it. */
#include <pyrecon/pyrecon.h>
#include <stdio.h>

enum { NX = 5, NY = 4, FINE_X = 2 * NX - 1, FINE_Y = 2 * NY - 1 };

int main(void) {
    float field[NY][NX], fine[FINE_Y][FINE_X];
    unsigned char flags[NY][NX] = {{0}};
    for (int j = 0; j < NY; ++j)
        for (int i = 0; i < NX; ++i) field[j][i] = (float)(2 * i + 10 * j);
    field[1][2] = -9999;
    flags[1][2] = 1;

    const pyrecon_grid grid = {.components = 1, .axes = 2, .shape = {NX, NY}};
    const ptrdiff_t fine_shape[] = {FINE_X, FINE_Y};
    const pyrecon_array values = {field, PYRECON_FLOAT, {1, NX}}, gaps = {flags, PYRECON_BYTE, {1, NX}};
    const pyrecon_array fine_values = {fine, PYRECON_FLOAT, {1, FINE_X}};
    const pyrecon_snapshot in_place = {.components = 1, .input = &values, .output = &values, .gaps = &gaps};
    const pyrecon_snapshot refined = {.components = 1, .input = &values, .output = &fine_values};

    pyrecon_plan *fill = NULL, *cubic = NULL;
    pyrecon_report report;
    pyrecon_error error;
    const int failed = pyrecon_plan_fill(&grid, 1, &fill, &error) ||
                       pyrecon_plan_cubic(&grid, fine_shape, PYRECON_NODES, 1, &cubic, &error) ||
                       pyrecon_run(fill, &in_place, &report, &error) || pyrecon_run(cubic, &refined, NULL, &error);
    pyrecon_plan_free(fill);
    pyrecon_plan_free(cubic);
    if (failed) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    printf("filled %td of %d\n", report.filled, NX * NY);
    for (int j = 0; j < FINE_Y; ++j)
        for (int i = 0; i < FINE_X; ++i) printf("%5.1f%c", fine[j][i], i + 1 < FINE_X ? ' ' : '\n');
    return 0;
}
