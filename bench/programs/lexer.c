// stb_c_lexer splits generated C into tokens: short, unpredictable branches on bytes.
#define STB_C_LEXER_IMPLEMENTATION
#include <stb_c_lexer.h>

#include "common.h"

int main(int argc, char** argv) {
  static const char* const pieces[] = {"static int ",  "count_%u ",
                                       "%u ",          "0x%x ",
                                       "%u.25e3 ",     "\"text %u\\n\" ",
                                       "'a' ",         "/* %u */ ",
                                       "// note %u\n", "while (i <= n) ",
                                       "p->next ",     "+= ",
                                       "<<= ",         "&& !done ",
                                       "{\n  ",        "}\n",
                                       "items[i++] ",  ";\n"};
  static char text[1 << 17];
  size_t size = 0;
  while (size < sizeof text - 64) {
    const char* piece = pieces[next_random() % (sizeof pieces / sizeof *pieces)];
    size += sprintf(text + size, piece, next_random() % 100000);
  }

  uint64_t sum = 0;
  long tokens = 0;
  for (int round = size_argument(argc, argv); round > 0; round--) {
    char storage[256];
    stb_lexer lexer;
    stb_c_lexer_init(&lexer, text, text + size, storage, sizeof storage);
    for (; stb_c_lexer_get_token(&lexer); tokens++) {
      require(lexer.token != CLEX_parse_error, "lexing");
      sum = mix(sum, lexer.token);
      if (lexer.token == CLEX_intlit) sum += lexer.int_number;
      if (lexer.token == CLEX_floatlit) sum += (uint64_t)lexer.real_number;
      if (lexer.token == CLEX_id) sum += lexer.string[0];
    }
  }
  printf("%ld tokens\n", tokens);
  print_sum("lexer", sum);
  return 0;
}
