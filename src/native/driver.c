// Calls `nestegg_entry` once on the arrays in one file, and writes what it did to another.
// Every argument and result is a memref. ARGUMENTS lists `a[0], a[1], ...`, after `r` if there are results.
// All numbers in the files are 64-bit. An array is its element's bytes, its rank, its sizes and its data.
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct { char *allocated, *data; int64_t offset, sizes_then_strides[]; } Descriptor;
typedef struct { int64_t rank; Descriptor *descriptor; } Unranked;

static _Atomic int64_t bytes_allocated, live_buffers;

static void *checked(void *pointer) {
  if (!pointer) perror("nestegg"), exit(1);
  return pointer;
}

void *_mlir_memref_to_llvm_alloc(int64_t bytes) {
  bytes_allocated += bytes, live_buffers++;
  return checked(malloc(bytes + 1));
}

void _mlir_memref_to_llvm_free(void *pointer) {
  live_buffers--;
  free(pointer);
}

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

static Descriptor *dense(int64_t width, int64_t rank, const int64_t *sizes, int64_t *bytes) {
  Descriptor *array = checked(calloc(3 + 2 * rank, sizeof(int64_t)));
  int64_t count = 1;
  for (int64_t dim = rank; dim-- > 0; count *= sizes[dim])
    array->sizes_then_strides[dim] = sizes[dim], array->sizes_then_strides[rank + dim] = count;
  *bytes = count * width;
  array->allocated = array->data = checked(malloc(*bytes + 1));
  return array;
}

static int64_t next(FILE *in) {
  int64_t number;
  if (fread(&number, sizeof number, 1, in) != 1) exit(1);
  return number;
}

static void save(FILE *out, int64_t width, int64_t rank, Descriptor *array) {
  int64_t bytes;
  Descriptor *compact = dense(width, rank, array->sizes_then_strides, &bytes);
  memrefCopy(width, &(Unranked){rank, array}, &(Unranked){rank, compact});
  fwrite(array->sizes_then_strides, sizeof(int64_t), rank, out);
  fwrite(compact->data, 1, bytes, out);
}

static int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

void _mlir_ciface_nestegg_entry(PARAMETERS);

int main(int argc, char **argv) {
  FILE *in = checked(fopen(argv[1], "rb")), *out = checked(fopen(argv[2], "wb"));
  int64_t arguments = next(in), widths[arguments + 1], ranks[arguments + 1];
  Descriptor *a[arguments + 1];
  for (int64_t i = 0; i < arguments; i++) {
    widths[i] = next(in), ranks[i] = next(in);
    int64_t sizes[ranks[i] + 1], bytes;
    for (int64_t dim = 0; dim < ranks[i]; dim++) sizes[dim] = next(in);
    a[i] = dense(widths[i], ranks[i], sizes, &bytes);
    if (fread(a[i]->data, 1, bytes, in) != (size_t)bytes) return 1;
  }
  int64_t results = next(in), *r = checked(calloc(next(in) + 1, sizeof(int64_t)));
  int64_t start = nanoseconds();
  _mlir_ciface_nestegg_entry(ARGUMENTS);
  int64_t counts[] = {nanoseconds() - start, bytes_allocated, live_buffers};
  fwrite(counts, sizeof counts, 1, out);
  for (int64_t i = 0; i < results; i++) {
    int64_t width = next(in), rank = next(in);
    save(out, width, rank, (Descriptor *)r);
    r += 3 + 2 * rank;
  }
  for (int64_t i = 0; i < arguments; i++) save(out, widths[i], ranks[i], a[i]);
  return ferror(out) || fclose(out);
}
