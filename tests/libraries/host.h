// What the callers share. They take the place of glibc's allocator, to count the library's buffers and to deny it one.
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libk.h"

void *__libc_memalign(size_t, size_t);
void __libc_free(void *);

enum { MOST_LIVE = 256 };
static void *_Atomic live[MOST_LIVE];
static _Atomic int allocations_left = -1;

void *aligned_alloc(size_t alignment, size_t bytes) {
  void *buffer = allocations_left-- == 0 ? NULL : __libc_memalign(alignment, bytes);
  for (int i = 0; buffer && !atomic_compare_exchange_strong(&live[i], &(void *){NULL}, buffer); i++) {}
  return buffer;
}

void free(void *buffer) {
  for (int i = 0; i < MOST_LIVE; i++) atomic_compare_exchange_strong(&live[i], &(void *){buffer}, NULL);
  __libc_free(buffer);
}

static void check(int holds, const char *what, int line) {
  if (!holds) fprintf(stderr, "line %d: %s; the last error is: %s\n", line, what, k_last_error()), exit(1);
}

static int holds_nothing(void) {
  for (int i = 0; i < MOST_LIVE; i++)
    if (live[i]) return 0;
  return 1;
}

#define CHECK(condition) check(condition, #condition, __LINE__)
#define WORKS(call) CHECK((call) == NESTEGG_OK)
#define FAILS(call, status, words) (CHECK((call) == NESTEGG_##status), CHECK(strstr(k_last_error(), words) && holds_nothing()))
#define PASSED() (CHECK(holds_nothing()), puts("passed"), 0)
