// A recursive-descent JSON parser that builds a tree: small functions around a cursor in memory.
#include "common.h"

typedef enum { kNull, kBoolean, kNumber, kString, kArray, kObject } Kind;

typedef struct {
  const char* start;
  size_t size;
} Slice;

typedef struct Node {
  Kind kind;
  Slice key;
  struct Node* next;
  union {
    double number;
    Slice string;
    struct Node* first;
  };
} Node;

typedef struct {
  const char* at;
  Node* unused;
} Parser;

static char* generate(char* out, int depth) {
  unsigned choice = depth > 4 ? 5 : next_random() % (depth > 0 ? 6 : 4);
  if (choice == 0) return out + sprintf(out, next_random() % 2 ? "true" : "null");
  if (choice == 1) return out + sprintf(out, "%d", (int)(next_random() % 200000) - 100000);
  if (choice == 2) return out + sprintf(out, "%.3f", next_random() / 4096.0);
  if (choice == 3) return out + sprintf(out, "\"line %u of \\\"text\\\"\"", next_random());
  *out++ = choice == 4 ? '[' : '{';
  for (int left = 3 + next_random() % 5; left > 0; left--) {
    if (choice == 5) out += sprintf(out, "\n%*s\"field%d\": ", 8 - depth, "", left);
    out = generate(out, depth - 1);
    if (left > 1) *out++ = ',';
  }
  *out++ = choice == 4 ? ']' : '}';
  return out;
}

static char peek(Parser* parser) {
  while (*parser->at == ' ' || *parser->at == '\n' || *parser->at == '\t') parser->at++;
  return *parser->at;
}

static int accept(Parser* parser, char wanted) {
  if (peek(parser) != wanted) return 0;
  parser->at++;
  return 1;
}

static int is_digit(char c) { return c >= '0' && c <= '9'; }

static double parse_number(Parser* parser) {
  double value = 0, scale = accept(parser, '-') ? -1 : 1;
  require(is_digit(*parser->at), "a digit");
  while (is_digit(*parser->at)) value = value * 10 + (*parser->at++ - '0');
  if (accept(parser, '.')) {
    for (; is_digit(*parser->at); scale *= 10) value = value * 10 + (*parser->at++ - '0');
  }
  return value / scale;
}

static Slice parse_string(Parser* parser) {
  require(accept(parser, '"'), "a string");
  const char* start = parser->at;
  for (; *parser->at != '"'; parser->at++) {
    if (*parser->at == '\\') parser->at++;
    require(*parser->at != '\0', "a closing quote");
  }
  return (Slice){start, parser->at++ - start};
}

static Node* parse_value(Parser* parser) {
  Node* node = parser->unused++;
  *node = (Node){0};
  switch (peek(parser)) {
    case 't':
    case 'n':
      node->kind = *parser->at == 't' ? kBoolean : kNull;
      require(memcmp(parser->at, node->kind == kNull ? "null" : "true", 4) == 0, "a keyword");
      parser->at += 4;
      break;
    case '"':
      node->kind = kString;
      node->string = parse_string(parser);
      break;
    case '[':
    case '{': {
      node->kind = *parser->at++ == '[' ? kArray : kObject;
      Node** link = &node->first;
      do {
        Slice key = {0};
        if (node->kind == kObject) {
          key = parse_string(parser);
          require(accept(parser, ':'), "a colon");
        }
        *link = parse_value(parser);
        (*link)->key = key;
        link = &(*link)->next;
      } while (accept(parser, ','));
      require(accept(parser, node->kind == kArray ? ']' : '}'), "a closing bracket");
      break;
    }
    default: node->kind = kNumber; node->number = parse_number(parser);
  }
  return node;
}

static uint64_t summarise(const Node* node) {
  uint64_t sum = node->kind + node->key.size;
  if (node->kind == kNumber) return mix(sum, (int64_t)(node->number * 1000));
  if (node->kind == kString) return mix_bytes(sum, node->string.start, node->string.size);
  for (const Node* child = node->first; child; child = child->next) {
    sum = mix(sum, summarise(child));
  }
  return sum;
}

int main(int argc, char** argv) {
  enum { kDepth = 7, kMostNodes = 1 << 20 };  // No node has more than seven children.
  char* text = allocate(kMostNodes, 64);
  Node* nodes = allocate(kMostNodes, sizeof *nodes);
  printf("%td bytes\n", generate(text, kDepth) - text);
  uint64_t sum = 0;
  for (int round = size_argument(argc, argv); round > 0; round--) {
    Parser parser = {text, nodes};
    sum = mix(sum, summarise(parse_value(&parser)));
  }
  print_sum("json", sum);
  free(nodes);
  free(text);
  return 0;
}
