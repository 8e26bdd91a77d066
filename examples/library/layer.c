// Calls examples/mlp.mlir from C:
//
//     nestegg build examples/mlp.mlir --fast-math --out-params -o libmlp.so
//     cc -I. examples/library/layer.c -L. -lmlp -Wl,-rpath,. -o layer && ./layer
#include <stdio.h>

#include "libmlp.h"

enum { BATCH = 256, INPUTS = 1024, OUTPUTS = 512 };
static float x[BATCH][INPUTS], weights[OUTPUTS][INPUTS], bias[OUTPUTS], y[BATCH][OUTPUTS];

int main(void) {
  for (int k = 0; k < INPUTS; k++) x[0][k] = 1, weights[0][k] = 0.5f, weights[1][k] = -1;
  bias[0] = bias[2] = 3;
  if (mlp_layer(x[0], weights[0], bias, y[0]) != NESTEGG_OK) {
    fprintf(stderr, "%s\n", mlp_last_error());
    return 1;
  }
  printf("%g %g %g\n", y[0][0], y[0][1], y[0][2]);
}
