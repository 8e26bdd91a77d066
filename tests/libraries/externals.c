#include "host.h"

const float host_table[2] = {0, 49};

int8_t host_negate(int8_t x) { return -x; }

void _double(float *x, int64_t size, bool wanted, float **y, int64_t *y_size, int16_t *code) {
  *y = size > 2 ? NULL : aligned_alloc(64, 64), *y_size = 2 * size, *code = -7 * wanted;
  for (int i = 0; *y && i < 2 * size; i++) (*y)[i] = x[i % size];
}

void host_mark(float *m, int64_t size, int64_t offset) {
  for (int i = 0; i < size; i++) m[offset + 2 * i] = 1;
}

int main(void) {
  int8_t small;
  WORKS(k_small(-5, &small));
  CHECK(small == 5);

  float x[3] = {1, 2, 3}, m[8] = {0}, *y, root;
  int64_t size;
  int16_t code;
  WORKS(k_arrays(x, 2, m, 3, &y, &size, &code, &root));
  CHECK(size == 4 && y[3] == 2 && code == -7 && m[7] == 1 && m[6] == 0 && root == 7), free(y);
  FAILS(k_arrays(x, 3, m, 3, &y, &size, &code, &root), OUT_OF_MEMORY, "_double gave a null pointer");

  uint16_t half, brain;
  double cube_root;
  WORKS(k_bf16_sum(0x3F80, 0x4000, &brain));
  CHECK(brain == 0x4040);
  WORKS(k_helpers(8, (int64_t)1 << 62, &half, &brain, &size, &cube_root));
  CHECK(half == 0x5400 && brain == 0x4100 && size == (int64_t)1 << 59 && cube_root == 2);
  return PASSED();
}
