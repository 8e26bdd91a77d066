// What a library's exported functions need, after runtime.c.
#include <stdbool.h>

#include "constants.h"

void *_mlir_memref_to_llvm_alloc(int64_t bytes) { return aligned(bytes); }

void _mlir_memref_to_llvm_free(void *pointer) { free(pointer); }

// Gives a result an address that `free` takes.
static void *nestegg_take(Descriptor *array, int64_t rank, int64_t width) {
  int64_t bytes = width;
  for (int64_t dim = 0; dim < rank; dim++) bytes *= array->sizes_then_strides[dim];
  if (array->data != array->allocated) memmove(array->allocated, array->data, bytes);
  return array->allocated;
}
