/* Prints what real StarPU predicts for a gemm task on n by n matrices of doubles.
 * Usage: expected_length SYMBOL history|regression|nl N... */
#include <starpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void never_run(void *buffers[], void *argument) { (void)buffers, (void)argument; }

int main(int argc, char **argv) {
    static struct starpu_perfmodel model;
    static struct starpu_codelet codelet = {.cpu_funcs = {never_run}, .nbuffers = 3, .modes = {STARPU_R, STARPU_R, STARPU_W}};
    model.symbol = argv[1];
    model.type = !strcmp(argv[2], "history") ? STARPU_HISTORY_BASED
               : !strcmp(argv[2], "nl")      ? STARPU_NL_REGRESSION_BASED
                                             : STARPU_REGRESSION_BASED;
    codelet.model = &model;
    if (starpu_init(NULL)) return 1;
    struct starpu_perfmodel_arch *arch = starpu_worker_get_perf_archtype(0, STARPU_NMAX_SCHED_CTXS);
    for (int i = 3; i < argc; i++) {
        unsigned n = atoi(argv[i]);
        struct starpu_task *task = starpu_task_create();
        task->cl = &codelet;
        task->destroy = 0;
        for (int b = 0; b < 3; b++) starpu_matrix_data_register(&task->handles[b], -1, 0, n, n, n, sizeof(double));
        printf("%.9e\n", starpu_task_expected_length(task, arch, 0));
        for (int b = 0; b < 3; b++) starpu_data_unregister(task->handles[b]);
        starpu_task_destroy(task);
    }
    starpu_shutdown();
    return 0;
}
