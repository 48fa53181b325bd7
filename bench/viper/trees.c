#include <stdio.h>
#include <stdlib.h>

typedef struct Tree {
  struct Tree *left, *right;
} Tree;

static Tree* grow(int depth) {
  if (!depth) return NULL;
  Tree* tree = malloc(sizeof *tree);
  tree->left = grow(depth - 1);
  tree->right = grow(depth - 1);
  return tree;
}

static int fell(Tree* tree) {
  if (!tree) return 0;
  int count = 1 + fell(tree->left) + fell(tree->right);
  free(tree);
  return count;
}

int main(void) {
  int total = 0;
  for (int round = 0; round < 100; ++round) total += fell(grow(16));
  printf("%d\n", total);
}
