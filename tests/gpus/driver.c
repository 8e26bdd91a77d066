// Stands in for libcuda.so.1. Its memory is the host's, and its one kernel subtracts two rows of 300 floats.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static int depth;
int cuInit(unsigned flags) { return 0; }
int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuDeviceGet(int *device, int nth) { return *device = nth, 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) { return *value = 8, attribute != 75; }
int cuDevicePrimaryCtxRetain(void **context, int device) { return *context = &depth, 0; }
int cuCtxPushCurrent_v2(void *context) { return depth++, context != &depth; }
int cuCtxPopCurrent_v2(void **context) { return depth--, 0; }
int cuModuleLoadData(void **module, const char *ptx) { return *module = (void *)ptx, depth != 1; }
int cuModuleGetFunction(void **function, const char *ptx, const char *name) { return !(*function = strstr(ptx, name)); }
int cuFuncSetAttribute(void *function, int attribute, int value) { return attribute != 8; }
int cuMemAlloc_v2(void **memory, size_t bytes) { return *memory = malloc(bytes), bytes < 1200; }
int cuMemFree_v2(void *memory) { return free(memory), 0; }
int cuMemcpyHtoD_v2(void *to, const void *from, size_t bytes) { return memcpy(to, from, bytes), depth != 1; }
int cuMemcpyDtoH_v2(void *to, const void *from, size_t bytes) { return memcpy(to, from, bytes), depth != 1; }
int cuMemcpyDtoD_v2(void *to, const void *from, size_t bytes) { return memcpy(to, from, bytes), depth != 1; }

int cuLaunchKernel(void *function, unsigned gx, unsigned gy, unsigned gz, unsigned x, unsigned y, unsigned z,
                   unsigned shared, void *stream, float ***words, void **extra) {
  if (getenv("LAUNCH_FAILS")) return 719;
  if (((uintptr_t)*words[0] | (uintptr_t)*words[1] | (uintptr_t)*words[2]) % 16) return 716;
  for (int at = 0; at < 300; at++) (*words[2])[at] = (*words[0])[at] - (*words[1])[at];
  return x * y * z != 256 || gx * gy * gz == 0 || depth != 1;
}
