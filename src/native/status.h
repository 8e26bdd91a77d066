#ifndef NESTEGG_STATUS
#define NESTEGG_STATUS
/* What each function returns. */
enum nestegg_status {
  NESTEGG_OK = 0,
  NESTEGG_INVALID_ARGUMENT = 1, /* a null or misaligned pointer, a negative size, or an overlap */
  NESTEGG_SIZE_MISMATCH = 2,    /* run-time sizes that disagree, or a slice or an index out of bounds */
  NESTEGG_ASSERTION_FAILED = 3, /* a cf.assert, or an integer division by zero */
  NESTEGG_OUT_OF_MEMORY = 4,
  NESTEGG_UNDEFINED_SYMBOL = 5, /* nothing in the process defines what the program only declares */
  NESTEGG_NO_DEVICE = 6,        /* the program is for a GPU, and none can run it */
  NESTEGG_DEVICE_FAILED = 7     /* the GPU's driver reported an error */
};
#endif
