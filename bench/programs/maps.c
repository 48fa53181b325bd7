// stb_ds's hash maps, with integer and string keys: hashing, probing, growth and deletion.
#define STB_DS_IMPLEMENTATION
#include <stb_ds.h>

#include "common.h"

int main(int argc, char** argv) {
  struct {
    uint32_t key;
    int value;
  }* counts = NULL;
  struct {
    char* key;
    int value;
  }* words = NULL;
  sh_new_arena(words);

  uint64_t sum = 0;
  for (int round = size_argument(argc, argv); round > 0; round--) {
    uint32_t key = next_random() % 30000;
    int count = hmget(counts, key);
    if (count >= 3) {
      (void)hmdel(counts, key);
    } else {
      hmput(counts, key, count + 1);
    }

    char word[12] = "word-";
    for (int at = 5; key > 0; key /= 40) word[at++] = 'a' + key % 20;
    sum = mix(sum, shget(words, word) + count);
    shput(words, word, round);
  }
  printf("%td numbers, %td words\n", hmlen(counts), shlen(words));
  print_sum("maps", sum);
  hmfree(counts);
  shfree(words);
  return 0;
}
