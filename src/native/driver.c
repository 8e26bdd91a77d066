// Follows runtime.c. Usage: program IN OUT FILL NANOSECONDS ALARM
// Calls the entry point on the arrays in one file, and writes what it did to another; or, given some
// nanoseconds, calls it for that long and writes the median time. New buffers hold the byte FILL, unless it is -1.
// Every argument and result is a memref. ARGUMENTS lists `a[0], a[1], ...`, after `r` if there are results.
// All numbers in the files are 64-bit. An array is its element's bytes, its rank, its sizes and its data.
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "constants.c"

enum { MOST_CALLS = 20000 };
static _Atomic int64_t bytes_allocated, live_buffers;
static int64_t fill, repeat_for;
static FILE *out;

static void *checked(void *pointer) {
  if (!pointer) perror("nestegg"), exit(1);
  return pointer;
}

// The reply is then -1, or -2 for want of a GPU, and the message. The process ends here, so no call is ever left to finish.
void nestegg_fail(int64_t which, long long a, long long b, long long c) {
  flockfile(out);
  fwrite(&(int64_t){failures[which].status == NESTEGG_NO_DEVICE ? -2 : -1}, sizeof(int64_t), 1, out);
  fprintf(out, failures[which].format, a, b, c);
  _exit(fflush(out) != 0);
}

int32_t nestegg_status(void) { return NESTEGG_OK; }
void *nestegg_current_call(void) { return NULL; }
void nestegg_join_call(void *call) {}

// Timings must not depend on where an input happens to lie. Other runs must not rely on it.
static void *allocate(int64_t bytes) { return checked(repeat_for ? aligned(bytes) : malloc(bytes + 1)); }

// The program aligns its own buffers. glibc's aligned_alloc would not reuse the one just freed, and so time page faults.
void *_mlir_memref_to_llvm_alloc(int64_t bytes) {
  bytes_allocated += bytes, live_buffers++;
  void *buffer = malloc(bytes + 1);
  return fill < 0 || !buffer ? buffer : memset(buffer, fill, bytes);
}

void _mlir_memref_to_llvm_free(void *pointer) {
  live_buffers--;
  free(pointer);
}

static Descriptor *dense(int64_t width, int64_t rank, const int64_t *sizes, int64_t *bytes) {
  Descriptor *array = checked(calloc(3 + 2 * rank, sizeof(int64_t)));
  int64_t count = 1;
  for (int64_t dim = rank; dim-- > 0; count *= sizes[dim])
    array->sizes_then_strides[dim] = sizes[dim], array->sizes_then_strides[rank + dim] = count;
  *bytes = count * width;
  array->allocated = array->data = allocate(*bytes);
  return array;
}

static int64_t next(FILE *in) {
  int64_t number;
  if (fread(&number, sizeof number, 1, in) != 1) exit(1);
  return number;
}

// The same elements, at the offset and the strides that the file gives next.
static Descriptor *laid_out(FILE *in, int64_t width, int64_t rank, Descriptor *compact, int64_t *bytes) {
  size_t size = (3 + 2 * rank) * sizeof(int64_t);
  Descriptor *array = memcpy(checked(malloc(size)), compact, size);
  *bytes = next(in) * width, array->offset = next(in);
  for (int64_t dim = 0; dim < rank; dim++) array->sizes_then_strides[rank + dim] = next(in);
  if (!memcmp(array, compact, size)) return array;
  array->allocated = array->data = memset(allocate(*bytes), 0, *bytes);
  memrefCopy(width, &(Unranked){rank, compact}, &(Unranked){rank, array});
  return array;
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

static int ascending(const void *a, const void *b) {
  int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
  return (x > y) - (x < y);
}

void _mlir_ciface_nestegg_entry0(PARAMETERS);

int main(int argc, char **argv) {
  FILE *in = checked(fopen(argv[1], "rb"));
  out = checked(fopen(argv[2], "wb"));
  fill = atoll(argv[3]), repeat_for = atoll(argv[4]);
  alarm(atoi(argv[5]));
#ifdef __GLIBC__
  // Freed memory stays mapped, so that page faults are not timed.
  if (repeat_for) mallopt(M_MMAP_MAX, 0), mallopt(M_TRIM_THRESHOLD, INT32_MAX);
#endif
  int64_t arguments = next(in), widths[arguments + 1], ranks[arguments + 1], bytes[arguments + 1];
  Descriptor *a[arguments + 1];
  char *saved[arguments + 1];
  for (int64_t i = 0; i < arguments; i++) {
    widths[i] = next(in), ranks[i] = next(in);
    int64_t sizes[ranks[i] + 1];
    for (int64_t dim = 0; dim < ranks[i]; dim++) sizes[dim] = next(in);
    a[i] = dense(widths[i], ranks[i], sizes, &bytes[i]);
    if (fread(a[i]->data, 1, bytes[i], in) != (size_t)bytes[i]) return 1;
  }
  int64_t results = next(in), *r = checked(calloc(next(in) + 1, sizeof(int64_t)));
  struct { int64_t width, rank, is_owned; Descriptor *array; } result[results + 1];
  for (int64_t i = 0, at = 0; i < results; at += 3 + 2 * result[i++].rank) {
    result[i].width = next(in), result[i].rank = next(in), result[i].is_owned = next(in);
    result[i].array = (Descriptor *)(r + at);
  }
  for (int64_t i = 0; i < arguments; i++) {
    a[i] = laid_out(in, widths[i], ranks[i], a[i], &bytes[i]);
    if (repeat_for) saved[i] = memcpy(allocate(bytes[i]), a[i]->data, bytes[i]);
  }
  int64_t start = nanoseconds();
  _mlir_ciface_nestegg_entry0(ARGUMENTS);
  int64_t counts[] = {nanoseconds() - start, bytes_allocated, live_buffers};
  if (repeat_for) {
    static int64_t times[MOST_CALLS];
    int64_t calls = 0;
    // Only an argument that the first call changed is restored, since that disturbs the caches.
    for (int64_t i = 0; i < arguments; i++)
      if (!memcmp(saved[i], a[i]->data, bytes[i])) saved[i] = NULL;
    for (int64_t first = nanoseconds(); calls == 0 || (calls < MOST_CALLS && nanoseconds() - first < repeat_for);) {
      for (int64_t i = 0; i < results; i++)
        if (result[i].is_owned) free(result[i].array->allocated);
      for (int64_t i = 0; i < arguments; i++)
        if (saved[i]) memcpy(a[i]->data, saved[i], bytes[i]);
      start = nanoseconds();
      _mlir_ciface_nestegg_entry0(ARGUMENTS);
      times[calls++] = nanoseconds() - start;
    }
    qsort(times, calls, sizeof *times, ascending);
    fwrite(&times[(calls - 1) / 2], sizeof *times, 1, out);
  } else {
    fwrite(counts, sizeof counts, 1, out);
    for (int64_t i = 0; i < results; i++) save(out, result[i].width, result[i].rank, result[i].array);
    for (int64_t i = 0; i < arguments; i++) save(out, widths[i], ranks[i], a[i]);
  }
  return ferror(out) || fclose(out);
}
