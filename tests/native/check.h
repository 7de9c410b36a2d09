/* Assertions that count failures and go on, for C and C++. */
#ifndef NAVATALA_TEST_CHECK_H
#define NAVATALA_TEST_CHECK_H

#include <stdio.h>

static int failed_checks = 0;

static inline void record_check(int passed, const char* text, const char* file, int line) {
  if (passed) return;
  printf("%s:%d: failed: %s\n", file, line, text);
  ++failed_checks;
}

#define CHECK(...) record_check(!!(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

#endif
