// What compiled programs need beside an allocator.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { char *allocated, *data; int64_t offset, sizes_then_strides[]; } Descriptor;
typedef struct { int64_t rank; Descriptor *descriptor; } Unranked;

static void *checked(void *pointer) {
  if (!pointer) perror("nestegg"), exit(1);
  return pointer;
}

static void *aligned(int64_t bytes) { return checked(aligned_alloc(64, bytes / 64 * 64 + 64)); }

static void copy(int64_t width, int64_t rank, const int64_t *sizes, const char *from,
                 const int64_t *from_strides, char *to, const int64_t *to_strides) {
  if (rank == 0) memmove(to, from, width);
  for (int64_t i = 0; rank > 0 && i < sizes[0]; i++)
    copy(width, rank - 1, sizes + 1, from + i * from_strides[0] * width, from_strides + 1,
         to + i * to_strides[0] * width, to_strides + 1);
}

// What MLIR calls for a copy that is not contiguous.
void memrefCopy(int64_t width, Unranked *source, Unranked *target) {
  Descriptor *from = source->descriptor, *to = target->descriptor;
  int64_t rank = source->rank;
  copy(width, rank, from->sizes_then_strides, from->data + from->offset * width, from->sizes_then_strides + rank,
       to->data + to->offset * width, to->sizes_then_strides + rank);
}

