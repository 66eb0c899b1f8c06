/* What `perfmodel-calibrate rma` measures, in C. Prints size and the median microseconds of get, put and accumulate. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { GET, PUT, ACCUMULATE, ROUNDS = 15, LARGEST = 2 << 20 };

static double visit(int operation, double *buffer, int bytes, int calls, MPI_Win window) {
    double start = MPI_Wtime();
    for (int call = 0; call < calls; call++) {
        if (operation == GET) {
            MPI_Get(buffer, bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, window);
            MPI_Win_flush(1, window);
        } else if (operation == PUT) {
            MPI_Put(buffer, bytes, MPI_BYTE, 1, LARGEST, bytes, MPI_BYTE, window);
        } else {
            MPI_Accumulate(buffer, bytes / 8, MPI_DOUBLE, 1, LARGEST, bytes / 8, MPI_DOUBLE, MPI_SUM, window);
        }
    }
    if (operation != GET) MPI_Win_flush(1, window);
    return (MPI_Wtime() - start) / calls;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    int rank, provided;
    double *memory, *buffer;
    char *room = aligned_alloc(4096, LARGEST + 4096);
    static double seconds[22][3][ROUNDS];
    MPI_Win window;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate(2 * LARGEST, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    buffer = (double *)(room + (uintptr_t)memory % 4096); /* aligned like the window, as ours are */
    MPI_Win_lock_all(0, window);
    for (int i = 0; i < LARGEST / 8; i++) buffer[i] = memory[i] = memory[LARGEST / 8 + i] = 1;
    MPI_Win_sync(window);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        for (int operation = GET; operation <= ACCUMULATE; operation++)
            for (int round = 0; round < ROUNDS; round++)
                for (int power = 3; power <= 21; power++) {
                    int bytes = 1 << power, calls = bytes <= 2048 ? 512 : bytes <= 16384 ? 128 : bytes <= 262144 ? 64 : 16;
                    visit(operation, buffer, bytes, 1, window);
                    seconds[power][operation][round] = visit(operation, buffer, bytes, calls, window);
                }
        for (int power = 3; power <= 21; power++) {
            printf("%d", 1 << power);
            for (int operation = GET; operation <= ACCUMULATE; operation++) {
                qsort(seconds[power][operation], ROUNDS, sizeof(double), ascending);
                printf(" %.4f", 1e6 * seconds[power][operation][ROUNDS / 2]);
            }
            printf("\n");
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    free(room);
    return MPI_Finalize();
}
