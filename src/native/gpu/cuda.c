// Runs the kernels on the first CUDA device that can take their PTX. Follows mirrors.c.
// The driver is loaded at run time, and its few functions are declared here, so that building needs no toolkit.
enum { CUDA_ERROR_MISALIGNED_ADDRESS = 716, MAX_DYNAMIC_SHARED_SIZE_BYTES = 8, COMPUTE_CAPABILITY_MAJOR = 75, ALIGNMENT = 16 };

#define CUDA_FUNCTIONS(F) \
  F(cuInit, unsigned) \
  F(cuDeviceGetCount, int *) \
  F(cuDeviceGet, int *, int) \
  F(cuDeviceGetAttribute, int *, int, int) \
  F(cuDevicePrimaryCtxRetain, void **, int) \
  F(cuCtxPushCurrent_v2, void *) \
  F(cuCtxPopCurrent_v2, void **) \
  F(cuModuleLoadData, void **, const void *) \
  F(cuModuleGetFunction, void **, void *, const char *) \
  F(cuFuncSetAttribute, void *, int, int) \
  F(cuMemAlloc_v2, uint64_t *, size_t) \
  F(cuMemFree_v2, uint64_t) \
  F(cuMemcpyHtoD_v2, uint64_t, const void *, size_t) \
  F(cuMemcpyDtoH_v2, void *, uint64_t, size_t) \
  F(cuMemcpyDtoD_v2, uint64_t, uint64_t, size_t) \
  F(cuLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **)

#define DECLARE(name, ...) static int (*name)(__VA_ARGS__);
CUDA_FUNCTIONS(DECLARE)
static void *context, *functions[KERNELS];

// The caller's own context is left as it was.
#define IN_CONTEXT(call) ({ \
  int result = cuCtxPushCurrent_v2(context); \
  if (!result) result = (call), cuCtxPopCurrent_v2(&(void *){NULL}); \
  result; })

static int load_kernels(void) {
  void *module;
  TRY(cuModuleLoadData(&module, kernel_code));
  for (int nth = 0; nth < KERNELS; nth++) {
    TRY(cuModuleGetFunction(&functions[nth], module, kernels[nth].name));
    TRY(cuFuncSetAttribute(functions[nth], MAX_DYNAMIC_SHARED_SIZE_BYTES, kernels[nth].shared_bytes));
  }
  return 0;
}

static int64_t device_open(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
#define LOAD(name, ...) if (!driver || !(name = dlsym(driver, #name))) return NO_DEVICE;
  CUDA_FUNCTIONS(LOAD)
  char *suffix;
  int count, device, major, needed = strtol(strstr((const char *)kernel_code, ".target sm_") + strlen(".target sm_"), &suffix, 10) / 10;
  if (cuInit(0) || cuDeviceGetCount(&count)) return NO_DEVICE;
  for (int nth = 0; nth < count; nth++) {
    TRY(cuDeviceGet(&device, nth));
    TRY(cuDeviceGetAttribute(&major, COMPUTE_CAPABILITY_MAJOR, device));
    if (major < needed || (*suffix == 'a' && major > needed)) continue;
    TRY(cuDevicePrimaryCtxRetain(&context, device));
    return IN_CONTEXT(load_kernels());
  }
  return NO_DEVICE;
}

static int64_t device_allocate(Mirror *mirror) { return IN_CONTEXT(cuMemAlloc_v2(&mirror->buffer, mirror->end - mirror->start)); }
static void device_free(Mirror *mirror) { IN_CONTEXT(cuMemFree_v2(mirror->buffer)); }

// A copy waits for the launches before it, and reports their failures.
static int64_t device_copy(Mirror *mirror, bool to_device) {
  size_t bytes = mirror->end - mirror->start;
  return IN_CONTEXT(to_device ? cuMemcpyHtoD_v2(mirror->buffer, mirror->start, bytes) : cuMemcpyDtoH_v2(mirror->start, mirror->buffer, bytes));
}

// Only a part of another argument can be misaligned. The kernel reads a copy of it, unless it may write there too.
static int align(Argument *argument, const Argument *all, size_t count, uint64_t *copy) {
  if (!argument->needs_alignment || argument->word % ALIGNMENT == 0) return 0;
  for (const Argument *other = all; other < all + count; other++)
    if (other->is_written && other->start < argument->end && argument->start < other->end) return CUDA_ERROR_MISALIGNED_ADDRESS;
  TRY(cuMemAlloc_v2(copy, argument->end - argument->start));
  TRY(cuMemcpyDtoD_v2(*copy, argument->word, argument->end - argument->start));
  argument->word = *copy;
  return 0;
}

static int launch(int64_t kernel, const int64_t grid[3], Argument *arguments, size_t count) {
  void *words[count + 1];
  uint64_t copies[count + 1] = {};
  int code = 0;
  for (size_t at = 0; at < count && !code; at++) {
    Argument *argument = &arguments[at];
    if (argument->mirror) argument->word = argument->mirror->buffer + (argument->start - argument->mirror->start);
    code = align(argument, arguments, count, &copies[at]);
    words[at] = &argument->word;
  }
  const uint32_t *threads = kernels[kernel].threads, shared_bytes = kernels[kernel].shared_bytes;
  if (!code) code = cuLaunchKernel(functions[kernel], grid[0], grid[1], grid[2], threads[0], threads[1], threads[2], shared_bytes, NULL, words, NULL);
  // Freeing waits for the launch.
  for (size_t at = 0; at < count; at++)
    if (copies[at]) cuMemFree_v2(copies[at]);
  return code;
}

static int64_t device_launch(int64_t kernel, const int64_t grid[3], Argument *arguments, size_t count) {
  return IN_CONTEXT(launch(kernel, grid, arguments, count));
}
