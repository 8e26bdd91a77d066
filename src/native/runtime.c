// What compiled programs need beside an allocator and a way to fail. Follows status.h.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { char *allocated, *data; int64_t offset, sizes_then_strides[]; } Descriptor;
typedef struct { int64_t rank; Descriptor *descriptor; } Unranked;
// The format takes up to three `long long`.
typedef struct { int status; const char *format; } Failure;

#include "failures.h"
#include "gpu.h"

static void *aligned(int64_t bytes) { return aligned_alloc(64, bytes / 64 * 64 + 64); }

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

// LLVM calls this where the processor has no bf16, and GCC's runtime has it only from version 13.
__bf16 __truncsfbf2(float value) {
  uint32_t bits = __builtin_bit_cast(uint32_t, value);
  uint16_t rounded = value != value ? bits >> 16 | 0x40 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  return __builtin_bit_cast(__bf16, rounded);
}

// What MLIR calls for `vector.print`. Like the interpreter, they write to standard error.
void printString(const char *text) { fputs(text, stderr); }
void printOpen(void) { printString("( "); }
void printClose(void) { printString(" )"); }
void printComma(void) { printString(", "); }
void printNewline(void) { printString("\n"); }
void printI64(long long number) { fprintf(stderr, "%lld", number); }
void printU64(unsigned long long number) { fprintf(stderr, "%llu", number); }
void printF64(double number) { fprintf(stderr, "%g", number); }
void printF32(float number) { printF64(number); }
void printF16(uint16_t bits) { printF64(__builtin_bit_cast(_Float16, bits)); }
void printBF16(uint16_t bits) { printF64(__builtin_bit_cast(float, (uint32_t)bits << 16)); }

