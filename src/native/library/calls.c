// What a library does around each call: it checks the arguments, and keeps the status and what to free. Follows runtime.c.
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { MESSAGE_BYTES = 1024, FEW_BUFFERS = 32 };

// The threads of one call share it.
typedef struct Call {
  _Atomic int status;
  char *message;
  // The buffers that the call holds, for a failure to free.
  atomic_flag is_locked;
  void **buffers, *few_buffers[FEW_BUFFERS];
  size_t count, capacity;
  // An external function may call the library again.
  struct Call *outer;
} Call;

// An array, or the place of a result. Memrefs may alias one another.
typedef struct {
  const char *name;
  const void *descriptor;
  int64_t rank, width, alignment;
  bool is_written, is_memref;
  uintptr_t start, end;
} Operand;

static _Thread_local Call *current;
static _Thread_local char last_error[MESSAGE_BYTES];

// The first failure is the one to report.
static bool fail(int status, const char *format, ...) {
  if (atomic_compare_exchange_strong(&current->status, &(int){NESTEGG_OK}, status)) {
    va_list numbers;
    va_start(numbers, format);
    vsnprintf(current->message, MESSAGE_BYTES, format, numbers);
    va_end(numbers);
  }
  return false;
}

void nestegg_fail(int64_t which, long long a, long long b, long long c) {
  fail(failures[which].status, failures[which].format, a, b, c);
}

int32_t nestegg_status(void) { return current->status; }
Call *nestegg_current_call(void) { return current; }
void nestegg_join_call(Call *call) { current = call; }

static Call *lock(void) {
  while (atomic_flag_test_and_set_explicit(&current->is_locked, memory_order_acquire)) sched_yield();
  return current;
}

static void unlock(Call *call) { atomic_flag_clear_explicit(&call->is_locked, memory_order_release); }

static bool grow(Call *call) {
  void **more = malloc(2 * call->capacity * sizeof *more);
  if (!more) return false;
  memcpy(more, call->buffers, call->count * sizeof *more);
  if (call->buffers != call->few_buffers) free(call->buffers);
  call->buffers = more, call->capacity *= 2;
  return true;
}

// Frees the buffer and gives NULL if it cannot.
static void *hold(void *buffer) {
  if (!buffer) return NULL;
  Call *call = lock();
  bool has_room = call->count < call->capacity || grow(call);
  if (has_room) call->buffers[call->count++] = buffer;
  unlock(call);
  return has_room ? buffer : (free(buffer), NULL);
}

static void *let_go(void *buffer) {
  Call *call = lock();
  size_t at = call->count;
  while (at > 0 && call->buffers[at - 1] != buffer) at--;
  if (at > 0) call->buffers[at - 1] = call->buffers[--call->count];
  unlock(call);
  return buffer;
}

void *_mlir_memref_to_llvm_alloc(int64_t bytes) { return hold(aligned(bytes)); }
void _mlir_memref_to_llvm_free(void *buffer) { free(let_go(buffer)); }

// A buffer that a global may point to must outlive the call.
static void free_what_is_held(void) {
  while (!KEEPS_BUFFERS && current->count > 0) free(current->buffers[--current->count]);
}

// Finds the bytes that the operand spans: none if it is empty.
static inline bool measure(Operand *operand) {
  const Descriptor *array = operand->descriptor;
  const int64_t *sizes = array->sizes_then_strides, *strides = sizes + operand->rank;
  int64_t ends[] = {array->offset, array->offset}, reach;
  bool is_empty = false, overflows = false;
  for (int64_t dim = 0; dim < operand->rank; dim++) {
    if (sizes[dim] < 0) return fail(NESTEGG_INVALID_ARGUMENT, "%s has a negative size: %lld", operand->name, (long long)sizes[dim]);
    is_empty |= sizes[dim] == 0;
    overflows |= __builtin_mul_overflow(sizes[dim] - 1, strides[dim], &reach);
    overflows |= __builtin_add_overflow(ends[reach > 0], reach, &ends[reach > 0]);
  }
  if (is_empty) return true;
  uintptr_t address = (uintptr_t)array->data;
  if (!address) return fail(NESTEGG_INVALID_ARGUMENT, "%s is a null pointer", operand->name);
  if (address % operand->alignment) return fail(NESTEGG_INVALID_ARGUMENT, "%s is not aligned as its elements must be", operand->name);
  overflows |= __builtin_add_overflow(ends[1], 1, &ends[1]);
  for (int end = 0; end < 2; end++) overflows |= __builtin_mul_overflow(ends[end], operand->width, &ends[end]);
  overflows |= __builtin_add_overflow(address, ends[0], &operand->start) | __builtin_add_overflow(address, ends[1], &operand->end);
  return !overflows || fail(NESTEGG_INVALID_ARGUMENT, "%s has sizes that no memory holds", operand->name);
}

static inline bool begin(Call *call, Operand *operands, size_t count) {
  atomic_init(&call->status, NESTEGG_OK), unlock(call);
  call->buffers = call->few_buffers, call->count = 0, call->capacity = FEW_BUFFERS;
  call->message = last_error, call->outer = current, current = call;
  for (size_t i = 0; i < count; i++)
    if (!measure(&operands[i])) return false;
  for (Operand *output = operands; output < operands + count; output++)
    for (Operand *other = operands; output->is_written && other < operands + count; other++)
      if (output->start < other->end && other->start < output->end && other != output && !(output->is_memref && other->is_memref))
        return fail(NESTEGG_INVALID_ARGUMENT, "%s is written, and overlaps %s", output->name, other->name);
  return true;
}

static inline int end(Call *call) {
  if (call->status != NESTEGG_OK) free_what_is_held();
  if (call->buffers != call->few_buffers) free(call->buffers);
  current = call->outer;
  return call->status;
}

// Volatile, since the compiler takes any symbol's address not to be null.
static bool is_defined(const void *volatile address, const char *name) {
  return address || fail(NESTEGG_UNDEFINED_SYMBOL, "%s is not defined in this process", name);
}

// Gives a result an address that `free` takes.
static void *take(void *descriptor, int64_t rank, int64_t width) {
  Descriptor *array = descriptor;
  int64_t bytes = width;
  for (int64_t dim = 0; dim < rank; dim++) bytes *= array->sizes_then_strides[dim];
  if (array->data != array->allocated) memmove(array->allocated, array->data, bytes);
  return let_go(array->allocated);
}

static bool fits(void *result, void *buffer, int64_t rank, const char *name) {
  int64_t *sizes = ((Descriptor *)result)->sizes_then_strides, *given = ((Descriptor *)buffer)->sizes_then_strides;
  for (int64_t dim = 0; dim < rank; dim++)
    if (sizes[dim] != given[dim])
      return fail(NESTEGG_SIZE_MISMATCH, "%s and its buffer have sizes that disagree: %lld and %lld", name, (long long)sizes[dim], (long long)given[dim]);
  return true;
}

