#include "host.h"

int main(void) {
  float x[10] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, y[8] = {0};
  int64_t two = 2, huge = (int64_t)1 << 30;
  FAILS(k_head(x, 8, x, 4, &huge, y, 4), SIZE_MISMATCH, "f.mlir:5: `tensor.extract_slice` is out of bounds");
  FAILS(k_head(x, 8, x, 3, &two, y, 4), SIZE_MISMATCH, "f.mlir:6: `arith.addf` has sizes that disagree");
  FAILS(k_head(x, 8, x, 4, &two, y, 3), SIZE_MISMATCH, "result0 and its buffer have sizes that disagree: 4 and 3");
  FAILS(k_until_large(x, 8, x, 2, y, 8), SIZE_MISMATCH, "f.mlir:19: `arith.addf` has sizes that disagree");
  FAILS(k_count(&two, x, 3, y), SIZE_MISMATCH, "disagree");
  FAILS(k_count(&huge, x, 2, y), SIZE_MISMATCH, "`linalg.copy` has sizes that disagree");
  CHECK(y[0] == 0);

  WORKS(k_head(x, 8, x, 4, &two, y, 4));
  CHECK(y[3] == 8 && y[4] == 0);
  WORKS(k_count(&two, x + 1, 2, y));
  CHECK(y[1] == 6);
  WORKS(k_until_large(x, 2, x, 2, y, 2));
  CHECK(y[0] == 10 && y[1] == 20);
  // The loop's body never runs, so its sizes do not matter.
  WORKS(k_until_large(x + 9, 1, x, 2, y, 1));
  return PASSED();
}
