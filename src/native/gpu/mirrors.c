// Keeps the device's copies of the host's buffers during one call. vulkan.c or cuda.c follows.
// A buffer goes to the device when a kernel first needs it, and comes back before the host next touches any memory.
// Each function gives 0, NO_DEVICE, CUT_SHORT or the driver's code.
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>

#define NO_DEVICE (-(1LL << 32))
#define CUT_SHORT (NO_DEVICE - 1)
#define TRY(call) do { int64_t code = (call); if (code) return code; } while (0)

typedef struct { const char *name; uint32_t threads[3], shared_bytes; } Kernel;
static const Kernel kernels[] = {
#include "kernels.h"
};
enum { KERNELS = sizeof kernels / sizeof *kernels };
static _Alignas(8) const unsigned char kernel_code[] = {
#embed "kernels" suffix(, 0)
};

// A range of the host's memory. No two overlap. That of an allocation stays listed until it is freed.
typedef struct {
  char *start, *end;
  bool is_allocation, is_undefined, is_written;
  uint64_t buffer, memory;
  char *mapped;
} Mirror;

// A buffer or, with no start, the bits of a scalar.
typedef struct { char *start, *end; int64_t width, word; bool is_written, needs_alignment; Mirror *mirror; } Argument;

static _Thread_local struct { Mirror *mirrors; Argument *arguments; size_t mirror_count, argument_count; } gpu;
static pthread_mutex_t device_lock = PTHREAD_MUTEX_INITIALIZER;

// They run under the lock.
static int64_t device_open(void);
static int64_t device_allocate(Mirror *mirror);
static int64_t device_copy(Mirror *mirror, bool to_device);
static void device_free(Mirror *mirror);
static int64_t device_launch(int64_t kernel, const int64_t grid[3], Argument *arguments, size_t count);

// The lists are tiny, and nothing could go on without them.
static void *longer(void *list, size_t count, size_t size) {
  if (!(list = realloc(list, (count + 1) * size))) abort();
  return list;
}

static Mirror *add_mirror(Mirror mirror) {
  gpu.mirrors = longer(gpu.mirrors, gpu.mirror_count, sizeof mirror);
  return memcpy(&gpu.mirrors[gpu.mirror_count++], &mirror, sizeof mirror);
}

// Frees the device's copy, and unless the mirror `stays` puts the last one in its place.
static int64_t release(Mirror *mirror, bool writes_back, bool stays) {
  int64_t code = 0;
  if (mirror->buffer) {
    pthread_mutex_lock(&device_lock);
    if (writes_back && mirror->is_written) code = device_copy(mirror, false);
    device_free(mirror);
    pthread_mutex_unlock(&device_lock);
  }
  *mirror = stays ? (Mirror){mirror->start, mirror->end, true} : gpu.mirrors[--gpu.mirror_count];
  return code;
}

static int64_t release_all(bool writes_back, bool forgets) {
  int64_t failure = 0;
  for (size_t at = gpu.mirror_count; at-- > 0;) {
    int64_t code = release(&gpu.mirrors[at], writes_back && !failure, gpu.mirrors[at].is_allocation && !forgets);
    failure = failure ? failure : code;
  }
  if (forgets) free(gpu.mirrors), free(gpu.arguments), memset(&gpu, 0, sizeof gpu);
  return failure;
}

// A call that failed may have left mirrors behind.
int64_t nestegg_gpu_begin(void) { return release_all(false, true); }

// `leaves` says that other code runs next, which may free anything.
int64_t nestegg_gpu_synchronise(int64_t leaves) { return release_all(true, leaves); }

int64_t nestegg_gpu_allocated(char *start, int64_t bytes) {
  add_mirror((Mirror){start, start + bytes, .is_allocation = true, .is_undefined = true});
  return 0;
}

int64_t nestegg_gpu_freed(char *start) {
  for (Mirror *mirror = gpu.mirrors; mirror < gpu.mirrors + gpu.mirror_count; mirror++)
    if (mirror->is_allocation && mirror->start == start) return release(mirror, false, false);
  return release_all(true, false);
}

static int64_t add_argument(Argument argument) {
  gpu.arguments = longer(gpu.arguments, gpu.argument_count, sizeof argument);
  gpu.arguments[gpu.argument_count++] = argument;
  return 0;
}

int64_t nestegg_gpu_scalar(int64_t word) { return add_argument((Argument){.word = word}); }

int64_t nestegg_gpu_buffer(char *start, int64_t bytes, int64_t width, int64_t is_written, int64_t needs_alignment) {
  static _Alignas(16) char nothing[16];
  if (bytes <= 0) start = nothing, bytes = sizeof nothing, is_written = false;
  return add_argument((Argument){start, start + bytes, width, 0, is_written, needs_alignment});
}

static Mirror *holder(const Argument *argument) {
  for (Mirror *mirror = gpu.mirrors; mirror < gpu.mirrors + gpu.mirror_count; mirror++)
    if (mirror->start <= argument->start && argument->end <= mirror->end) return mirror;
  return NULL;
}

// One mirror takes the place of all that the argument overlaps.
static int64_t cover(const Argument *argument) {
  Mirror all = {argument->start, argument->end};
  for (size_t at = gpu.mirror_count; at-- > 0;) {
    Mirror *other = &gpu.mirrors[at];
    if (other->end <= argument->start || argument->end <= other->start) continue;
    all.start = other->start < all.start ? other->start : all.start;
    all.end = other->end > all.end ? other->end : all.end;
    TRY(release(other, true, false));
  }
  add_mirror(all);
  return 0;
}

static int64_t launch_locked(int64_t kernel, const int64_t grid[3]) {
  static int64_t opened = 1;
  if (opened) opened = device_open();
  TRY(opened);
  for (Argument *argument = gpu.arguments; argument < gpu.arguments + gpu.argument_count; argument++) {
    Mirror *mirror = argument->mirror = argument->start ? holder(argument) : NULL;
    if (mirror && !mirror->buffer) {
      TRY(device_allocate(mirror));
      if (!mirror->is_undefined) TRY(device_copy(mirror, true));
    }
    if (mirror) mirror->is_written |= argument->is_written;
  }
  return device_launch(kernel, grid, gpu.arguments, gpu.argument_count);
}

int64_t nestegg_gpu_launch(int64_t kernel, int64_t x, int64_t y, int64_t z) {
  int64_t code = 0;
  for (Argument *argument = gpu.arguments; !code && argument < gpu.arguments + gpu.argument_count; argument++)
    if (argument->start && !holder(argument)) code = cover(argument);
  pthread_mutex_lock(&device_lock);
  code = code ? code : launch_locked(kernel, (int64_t[]){x, y, z});
  pthread_mutex_unlock(&device_lock);
  gpu.argument_count = 0;
  if (code) release_all(false, true);
  return code;
}

