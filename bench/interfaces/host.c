// What bench/features.py links its inputs into: an oscillator in C.
#define STB_HEXWAVE_IMPLEMENTATION
#include <stb/stb_hexwave.h>
