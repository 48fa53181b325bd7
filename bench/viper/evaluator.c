#include <stdio.h>
#include <stdlib.h>

typedef struct Node {
  enum { kLeaf, kSum, kProduct, kInput } kind;
  unsigned value;
  struct Node *left, *right;
} Node;

static Node* make(Node content) {
  Node* node = malloc(sizeof *node);
  *node = content;
  return node;
}

static Node* grow(int depth, unsigned seed) {
  seed = seed * 1664525 + 1013904223;
  if (depth == 0) return make((Node){seed & 0x1000 ? kLeaf : kInput, seed >> 20});
  Node* left = grow(depth - 1, seed);
  Node* right = grow(depth - 1, ~seed);
  return make((Node){seed & 0x30000 ? kSum : kProduct, 0, left, right});
}

static unsigned evaluate(Node* node, unsigned input) {
  switch (node->kind) {
    case kLeaf: return node->value;
    case kSum: return evaluate(node->left, input) + evaluate(node->right, input);
    case kProduct: return evaluate(node->left, input) * evaluate(node->right, input);
    default: return input;
  }
}

int main(void) {
  Node* tree = grow(10, 1);
  unsigned total = 0;
  for (int input = 0; input < 20000; ++input) total += evaluate(tree, input) >> 8;
  printf("%u\n", total);
}
