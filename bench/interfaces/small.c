// The small input of bench/features.py: a rectangle packer in C.
#include <stdlib.h>

#define STB_RECT_PACK_IMPLEMENTATION
#include <stb/stb_rect_pack.h>

int main(void) {
  stbrp_context context;
  stbrp_node nodes[16];
  stbrp_rect shapes[] = {{0, 3, 4}, {1, 5, 2}, {2, 8, 8}};
  stbrp_init_target(&context, 16, 16, nodes, 16);
  return !stbrp_pack_rects(&context, shapes, 3);
}
