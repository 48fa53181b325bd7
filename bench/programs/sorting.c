// Quicksort and heapsort on integers, and a merge sort on records through a comparison function.
#include "common.h"

typedef struct {
  int key;
  int position;
  double weight;
} Record;

static void swap(int* a, int* b) {
  int held = *a;
  *a = *b;
  *b = held;
}

static void quicksort(int* items, int count) {
  while (count > 12) {
    int pivot = items[count / 2], low = 0, high = count - 1;
    while (low <= high) {
      while (items[low] < pivot) low++;
      while (items[high] > pivot) high--;
      if (low <= high) swap(&items[low++], &items[high--]);
    }
    quicksort(items, high + 1);
    items += low;
    count -= low;
  }
  for (int i = 1; i < count; i++) {
    int item = items[i], at = i;
    for (; at > 0 && items[at - 1] > item; at--) items[at] = items[at - 1];
    items[at] = item;
  }
}

static void sift_down(int* items, int parent, int count) {
  for (int child; (child = 2 * parent + 1) < count; parent = child) {
    if (child + 1 < count && items[child + 1] > items[child]) child++;
    if (items[parent] >= items[child]) return;
    swap(&items[parent], &items[child]);
  }
}

static void heap_sort(int* items, int count) {
  for (int i = count / 2 - 1; i >= 0; i--) sift_down(items, i, count);
  while (--count > 0) {
    swap(&items[0], &items[count]);
    sift_down(items, 0, count);
  }
}

static void merge_sort(Record* items, Record* spare, size_t count,
                       int (*compare)(const Record*, const Record*)) {
  if (count < 2) return;
  size_t half = count / 2, left = 0, right = half, out = 0;
  merge_sort(items, spare, half, compare);
  merge_sort(items + half, spare, count - half, compare);
  while (left < half) {
    if (right < count && compare(&items[right], &items[left]) < 0) {
      spare[out++] = items[right++];
    } else {
      spare[out++] = items[left++];
    }
  }
  memcpy(items, spare, out * sizeof *items);
}

static int by_key(const Record* a, const Record* b) {
  return (a->key > b->key) - (a->key < b->key);
}

int main(int argc, char** argv) {
  enum { kCount = 20000 };
  static int quick[kCount], heap[kCount];
  static Record records[kCount], spare[kCount];
  uint64_t sum = 0;
  for (int round = size_argument(argc, argv); round > 0; round--) {
    for (int i = 0; i < kCount; i++) {
      quick[i] = heap[i] = next_random() % 50000;
      records[i] = (Record){quick[i], i, i * 0.5};
    }
    quicksort(quick, kCount);
    heap_sort(heap, kCount);
    merge_sort(records, spare, kCount, by_key);
    for (int i = 0; i < kCount; i++) {
      require(quick[i] == heap[i] && quick[i] == records[i].key, "the sorts agree");
    }
    sum = mix_bytes(sum, records, sizeof records);
  }
  print_sum("sorted", sum);
  return 0;
}
