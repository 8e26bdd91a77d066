// Prints what this machine can do in a second: multiply-adds, then bytes read from a buffer of
// the size in the argument. Whatever else runs can only slow a try down, so each is the best.
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__AVX512F__)
enum { LANES = 16 };
#elif defined(__AVX__)
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif
enum { ACCUMULATORS = 12, TRIPS = 1000000, TRIES = 9 };
typedef float Vector __attribute__((vector_size(4 * LANES)));
typedef long Line __attribute__((vector_size(64)));

static double multiply_adds(float half) {
  double start = omp_get_wtime();
#pragma omp parallel
  {
    Vector sums[ACCUMULATORS], factor = (Vector){0} + half;
    for (int n = 0; n < ACCUMULATORS; n++) sums[n] = factor + (float)n;
    for (int trip = 0; trip < TRIPS; trip++)
      for (int n = 0; n < ACCUMULATORS; n++) sums[n] = sums[n] * factor + factor;
    for (int n = 0; n < ACCUMULATORS; n++) {
      volatile Vector kept = sums[n];
      (void)kept;
    }
  }
  return (double)omp_get_max_threads() * TRIPS * ACCUMULATORS * LANES / (omp_get_wtime() - start);
}

static double bytes_read(const Line *buffer, long lines) {
  double start = omp_get_wtime();
#pragma omp parallel
  {
    Line total = {0};
#pragma omp for
    for (long line = 0; line < lines; line++) total ^= buffer[line];
    volatile Line kept = total;
    (void)kept;
  }
  return lines * sizeof(Line) / (omp_get_wtime() - start);
}

int main(int count, char **arguments) {
  long lines = atol(arguments[1]) / sizeof(Line) + 1;
  Line *buffer = aligned_alloc(sizeof(Line), lines * sizeof(Line));
  memset(buffer, 1, lines * sizeof(Line));
  double arithmetic = 0, memory = 0;
  for (int try = 0; try < TRIES; try++) arithmetic = fmax(arithmetic, multiply_adds(1.0f / count));
  for (int try = 0; try < TRIES; try++) memory = fmax(memory, bytes_read(buffer, lines));
  printf("%g %g\n", arithmetic, memory);
}
