// An AVL tree under random insertions, removals and searches: pointer chasing and recursion.
#include "common.h"

typedef struct Node {
  struct Node* child[2];
  int key;
  int height;
} Node;

static int height(const Node* node) { return node ? node->height : 0; }

static void measure(Node* node) {
  int left = height(node->child[0]), right = height(node->child[1]);
  node->height = 1 + (left > right ? left : right);
}

static Node* lift(Node* node, int side) {
  Node* top = node->child[side];
  node->child[side] = top->child[!side];
  top->child[!side] = node;
  measure(node);
  measure(top);
  return top;
}

static Node* balance(Node* node) {
  measure(node);
  int lean = height(node->child[1]) - height(node->child[0]);
  if (abs(lean) < 2) return node;
  int side = lean > 0;
  Node* tall = node->child[side];
  if (height(tall->child[!side]) > height(tall->child[side])) node->child[side] = lift(tall, !side);
  return lift(node, side);
}

static Node* insert(Node* node, int key) {
  if (!node) {
    node = allocate(1, sizeof *node);
    node->key = key;
  } else if (key != node->key) {
    int side = key > node->key;
    node->child[side] = insert(node->child[side], key);
  }
  return balance(node);
}

static Node* erase(Node* node, int key) {
  if (!node) return NULL;
  int side = key >= node->key;
  if (key == node->key) {
    Node* next = node->child[1];
    if (!next) {
      Node* rest = node->child[0];
      free(node);
      return rest;
    }
    while (next->child[0]) next = next->child[0];
    key = node->key = next->key;
  }
  node->child[side] = erase(node->child[side], key);
  return balance(node);
}

static int contains(const Node* node, int key) {
  while (node && node->key != key) node = key < node->key ? node->child[0] : node->child[1];
  return node != NULL;
}

static uint64_t walk(const Node* node, uint64_t sum) {
  return node ? walk(node->child[1], mix(walk(node->child[0], sum), node->key)) : sum;
}

int main(int argc, char** argv) {
  enum { kKeys = 20000 };
  Node* root = NULL;
  int found = 0;
  for (int round = size_argument(argc, argv); round > 0; round--) {
    root = insert(root, next_random() % kKeys);
    root = erase(root, next_random() % kKeys);
    for (int i = 0; i < 3; i++) found += contains(root, next_random() % kKeys);
  }
  printf("height %d, %d found\n", height(root), found);
  print_sum("keys", walk(root, 0));
  return 0;
}
