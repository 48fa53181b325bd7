#include <math.h>
#include <stdio.h>
enum { kCount = 5 };

typedef struct {
  double x, y, z;
} Vector;
typedef struct {
  Vector position, velocity;
  double mass;
} Body;

static Vector add(Vector a, Vector b) { return (Vector){a.x + b.x, a.y + b.y, a.z + b.z}; }
static Vector scale(Vector a, double k) { return (Vector){a.x * k, a.y * k, a.z * k}; }

static void advance(Body* bodies, double time) {
  for (int i = 0; i < kCount; ++i) {
    for (int j = i + 1; j < kCount; ++j) {
      Vector d = add(bodies[i].position, scale(bodies[j].position, -1));
      double square = d.x * d.x + d.y * d.y + d.z * d.z + 0.01;
      double pull = time / (square * sqrt(square));
      bodies[i].velocity = add(bodies[i].velocity, scale(d, -bodies[j].mass * pull));
      bodies[j].velocity = add(bodies[j].velocity, scale(d, bodies[i].mass * pull));
    }
  }
  for (int i = 0; i < kCount; ++i) {
    bodies[i].position = add(bodies[i].position, scale(bodies[i].velocity, time));
  }
}

int main(void) {
  Body bodies[kCount];
  for (int i = 0; i < kCount; ++i) bodies[i] = (Body){{i, i * i % 3, -i}, {0, 0.1 * i, 0}, i + 1};
  for (int step = 0; step < 2000000; ++step) advance(bodies, 0.001);
  printf("%.3f\n", bodies[0].position.x);
}
