// Prints the clock in GHz, the bytes a nanosecond that each of THREADS threads reads from a buffer
// of each size in the arguments, and the nanoseconds of an empty parallel loop.
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TRIES = 7 };
typedef uint64_t Line __attribute__((vector_size(64)));

// Each op waits for the last, and takes one cycle on any core.
#define TWO_CYCLES a += b; __asm__("" : "+r"(a)); b ^= a; __asm__("" : "+r"(b));

static double gigahertz(void) {
  enum { TRIPS = 4000000 };
  uint64_t a = 1, b = 2;
  double start = omp_get_wtime();
  for (int trip = 0; trip < TRIPS; trip++) { TWO_CYCLES TWO_CYCLES TWO_CYCLES TWO_CYCLES }
  __asm__ volatile("" : : "r"(a), "r"(b) : "memory");
  return 8.0 * TRIPS / (omp_get_wtime() - start) / 1e9;
}

static double bytes_a_nanosecond(size_t bytes) {
  size_t lines = bytes / sizeof(Line) + 1, passes = ((size_t)1 << 20) / lines + 1;
  double sum = 0;
#pragma omp parallel num_threads(THREADS) reduction(+ : sum)
  {
    Line *buffer = aligned_alloc(sizeof(Line), lines * sizeof(Line)), total = {0};
    if (!buffer) perror("nestegg"), exit(1);
    memset(buffer, 1, lines * sizeof(Line));
#pragma omp barrier
    double start = omp_get_wtime();
    for (size_t pass = 0; pass < passes; pass++) {
      for (size_t line = 0; line < lines; line++) total ^= buffer[line];
      Line kept = total;
      __asm__ volatile("" : : "r"(buffer), "r"(&kept) : "memory");
    }
    sum += passes * lines * sizeof(Line) / (omp_get_wtime() - start) / 1e9;
    free(buffer);
  }
  return sum / THREADS;
}

static double forks_a_nanosecond(void) {
  enum { FORKS = 500 };
  double start = omp_get_wtime();
  for (int fork = 0; fork < FORKS; fork++) {
#pragma omp parallel num_threads(THREADS)
    __asm__ volatile("" : : : "memory");
  }
  return FORKS / (omp_get_wtime() - start) / 1e9;
}

// Whatever else the machine does can only slow a try down.
#define BEST(rate) ({ double best = 0; for (int try = 0; try < TRIES; try++) { double now = rate; if (now > best) best = now; } best; })

int main(int argc, char **argv) {
  printf("%g\n", BEST(gigahertz()));
  for (int size = 1; size < argc; size++) printf("%g\n", BEST(bytes_a_nanosecond(atoll(argv[size]))));
  printf("%g\n", 1 / BEST(forks_a_nanosecond()));
}
