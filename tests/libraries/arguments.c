#include "host.h"

int main(void) {
  float x[8] = {1, 2, 3, 4, 5, 6, 7, 8}, y[8] = {0}, z[8] = {0}, w[8] = {0}, first;
  FAILS(k_add(x, 8, x, 2, y, 8), SIZE_MISMATCH, "f.mlir:2: `arith.addf` has sizes that disagree: 8 and 2");
  FAILS(k_add(x, 8, x, 8, y, 2), SIZE_MISMATCH, "result0 and its buffer have sizes that disagree: 8 and 2");
  FAILS(k_add(x, -1, x, -1, y, -1), INVALID_ARGUMENT, "arg0 has a negative size: -1");
  FAILS(k_add(x, 8, NULL, 8, y, 8), INVALID_ARGUMENT, "arg1 is a null pointer");
  FAILS(k_add(x, 4, (float *)((char *)x + 1), 4, y, 4), INVALID_ARGUMENT, "arg1 is not aligned");
  FAILS(k_add(x, INT64_MAX, x, 8, y, 8), INVALID_ARGUMENT, "no memory holds");
  FAILS(k_add(x, 4, y, 4, y + 3, 4), INVALID_ARGUMENT, "result0 is written, and overlaps arg1");
  FAILS(k_given_up(x, x, w, y, z), INVALID_ARGUMENT, "arg0 is written, and overlaps arg1");
  FAILS(k_given_up(x, x + 4, w, y, y + 1), INVALID_ARGUMENT, "result0 is written, and overlaps result1");
  FAILS(k_gather(x, 4, 0, 1, y, 4, y + 3, &first), INVALID_ARGUMENT, "arg1 is written, and overlaps arg2");
  FAILS(k_gather(x, 4, 0, 1, y, 4, z, NULL), INVALID_ARGUMENT, "result0 is a null pointer");
  CHECK(!memcmp(y, z, sizeof y) && !memcmp(y, w, sizeof y) && y[0] == 0);

  WORKS(k_add(NULL, 0, NULL, 0, NULL, 0));
  WORKS(k_add(x, 4, x, 4, x + 4, 4));
  CHECK(x[3] == 4 && x[7] == 8);
  WORKS(k_gather(x, 4, 7, -2, y, 4, z, &first));
  CHECK(y[0] == 8 && y[1] == 4 && y[2] == 4 && y[3] == 2);
  // Memrefs may alias.
  WORKS(k_gather(x, 2, 1, 1, x, 2, z, &first));
  CHECK(x[0] == 2 && x[1] == 3);

  float _Complex i = __builtin_complex(0.f, 1.f), from[2] = {1, 2 + 3 * i}, to[2], conjugate;
  FAILS(k_scale(from, 2, i, 2, to, 1, &conjugate), SIZE_MISMATCH, "`linalg.map` has sizes that disagree: 2 and 1");
  WORKS(k_scale(from, 2, i, 3, to, 2, &conjugate));
  CHECK(to[1] == 2 * i - 3 && conjugate == -i);
  return PASSED();
}
