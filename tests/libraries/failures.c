#include "host.h"

int main(void) {
  int32_t x[64] = {3}, ones[16], *y = NULL;
  int64_t n;
  FAILS(k_in_callee(x, 64, 9, &y, &n), ASSERTION_FAILED, "f.mlir:3: assertion failed: 100% \"sure\" %s");
  CHECK(!y);
  WORKS(k_in_callee(x, 64, 10, &y, &n));
  CHECK(y[0] == 9 && n == 64), free(y);

  for (int culprit = 0; culprit < 64; culprit += 9) {
    memset(x, 0, sizeof x), x[culprit] = 5;
    FAILS(k_in_threads(x, 5, 1), ASSERTION_FAILED, "sure");
    allocations_left = culprit;
    FAILS(k_in_threads(x, 100, 1), OUT_OF_MEMORY, "f.mlir:21: `memref.alloc` is out of memory");
  }
  x[63] = 4;
  WORKS(k_in_threads(x, 100, 1));
  CHECK(x[63] == 8);

  FAILS(k_before_barrier((int32_t[]){3, 9}, 5), ASSERTION_FAILED, "sure");
  FAILS(k_before_barrier((int32_t[]){1, 3}, 5), ASSERTION_FAILED, "sure");
  WORKS(k_before_barrier((int32_t[]){3, 3}, 5));

  for (int i = 0; i < 16; i++) x[i] = INT32_MIN, ones[i] = 1;
  WORKS(k_quotients(x, ones, &y));
  CHECK(y[15] == INT32_MIN), free(y);
  for (ones[11] = -1; ones[11] <= 0; ones[11]++) FAILS(k_quotients(x, ones, &y), ASSERTION_FAILED, "divides by zero, or overflows");

  float *a, *b, c;
  for (int granted = 0; granted < 3; granted++) {
    allocations_left = granted;
    FAILS(k_two_squares(3, 2, &a, &n, &(int64_t){0}, &b, &(int64_t){0}, &(int64_t){0}, &c), OUT_OF_MEMORY, "out of memory");
  }
  FAILS(k_two_squares((int64_t)1 << 32, 2, &a, &n, &(int64_t){0}, &b, &(int64_t){0}, &(int64_t){0}, &c), OUT_OF_MEMORY, "no memory holds");
  return PASSED();
}
