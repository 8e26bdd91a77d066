#include "host.h"

#define DISAGREES(call, words) (FAILS(call, SIZE_MISMATCH, words), CHECK(!memcmp(y, zeros, sizeof y)))

int main(void) {
  float x[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, y[16] = {0}, zeros[16] = {0};
  DISAGREES(k_call(x, 2, 3, x, 2, 2, zeros, 2, 2, y, 2, 2), "`linalg.matmul` has sizes that disagree: 3 and 2");
  DISAGREES(k_call(x, 2, 3, x, 3, 2, zeros, 2, 2, y, 2, 1), "result0 and its buffer");
  DISAGREES(k_window(x, 5, x, 3, zeros, 4, y, 4), "is out of bounds: index 5 in a size of 5");
  DISAGREES(k_cast_if(x, 3, x, true, y), "`tensor.cast` has sizes that disagree: 3 and 4");
  DISAGREES(k_slice(x, 6, 3, 1, y, 3), "3 elements from 6 in a size of 8");
  DISAGREES(k_slice(x, -1, 3, 1, y, 3), "out of bounds");
  DISAGREES(k_slice(x, 3, 3, -2, y, 3), "out of bounds");
  DISAGREES(k_slice(x, 0, 3, INT64_MIN, y, 3), "out of bounds");
  DISAGREES(k_slice(x, 0, -3, 1, y, 3), "negative size: -3");
  DISAGREES(k_tiles(x, 10, zeros, 9, y, 9), "2 elements from 8 in a size of 9");
  DISAGREES(k_elements(x, 8, y, 2, 8), "`memref.store` is out of bounds: index 7 in a size of 2");
  DISAGREES(k_pairs(x, 5, x, 1, 2, 2, y, 3), "`tensor.expand_shape` has sizes that disagree: 5 and 4");
  DISAGREES(k_pairs(x, 4, x, 1, 3, 2, y, 3), "`tensor.concat` has sizes that disagree: 2 and 3");

  WORKS(k_call(x, 2, 3, x, 3, 2, zeros, 2, 2, y, 2, 2));
  CHECK(y[0] == 22 && y[3] == 64);
  WORKS(k_window(x, 6, x, 3, zeros, 4, y, 4));
  CHECK(y[3] == 32);
  WORKS(k_window(x, 0, x, 3, zeros, 0, y, 0));
  WORKS(k_cast_if(x, 3, x + 1, false, y));
  CHECK(y[3] == 5);
  WORKS(k_slice(x, 4, 3, -2, y, 3));
  CHECK(y[0] == 5 && y[2] == 1);
  WORKS(k_slice(x, 8, 0, 1, y, 0));
  WORKS(k_tiles(x, 10, zeros, 10, y, 10));
  CHECK(y[9] == 10);
  WORKS(k_elements(x + 1, 8, y, 2, 2));
  CHECK(y[1] == 3);
  WORKS(k_elements(x, 0, y, 0, 0));
  WORKS(k_pairs(x, 4, x, 1, 2, 2, y, 3));
  CHECK(y[3] == 4 && y[5] == 2);
  return PASSED();
}
