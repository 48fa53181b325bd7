// Makes clang write a wide range of IR.
#include <complex.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

struct record { char name[12]; unsigned flag : 3; long double weight; struct record *next; };
typedef float lanes __attribute__((vector_size(16)));

static _Thread_local int calls;
static atomic_long total;
struct record first = {"first", 5, 1.25L, &first};

double sum(int count, ...) {
  va_list list;
  va_start(list, count);
  double result = 0;
  while (count-- > 0) result += va_arg(list, double);
  va_end(list);
  return result;
}

struct record rename_record(struct record record, const char *name) {
  char buffer[strlen(name) + 1];
  strcpy(buffer, name);
  memcpy(record.name, buffer, 4);
  atomic_fetch_add(&total, ++calls);
  return record;
}

int interpret(const unsigned char *code) {
  static void *const labels[] = {&&add, &&stop};
  int value = 0;
  goto *labels[*code++];
add:
  switch (*code++) {
    case 1: value += 3; break;
    case 7: value = printf("%d\n", value); break;
    default: __asm__ volatile("" : "+r"(value));
  }
  goto *labels[*code++];
stop:
  return value;
}

lanes scale(lanes *items, int count, float complex factor, __int128 wide) {
  lanes result = {0.1f, 2, 3, (float)(wide >> 70)};
  for (int index = 0; index < count; ++index) result += items[index] * crealf(factor * factor);
  return result;
}
