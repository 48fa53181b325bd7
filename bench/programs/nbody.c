// Bodies under gravity: double arithmetic on small structs that are passed by value.
#include <math.h>

#include "common.h"

typedef struct {
  double x, y, z;
} Vector;

typedef struct {
  Vector position, velocity;
  double mass;
} Body;

enum { kBodies = 24 };
static const double kSoftening = 0.01;

static Vector add(Vector a, Vector b) { return (Vector){a.x + b.x, a.y + b.y, a.z + b.z}; }
static Vector subtract(Vector a, Vector b) { return (Vector){a.x - b.x, a.y - b.y, a.z - b.z}; }
static Vector scale(Vector a, double by) { return (Vector){a.x * by, a.y * by, a.z * by}; }
static double dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static double coordinate(void) { return next_random() / 2147483648.0 - 1; }

static void advance(Body* bodies, double step) {
  for (Body* a = bodies; a < bodies + kBodies; a++) {
    for (Body* b = a + 1; b < bodies + kBodies; b++) {
      Vector gap = subtract(b->position, a->position);
      double square = dot(gap, gap) + kSoftening;
      double pull = step / (square * sqrt(square));
      a->velocity = add(a->velocity, scale(gap, b->mass * pull));
      b->velocity = subtract(b->velocity, scale(gap, a->mass * pull));
    }
    a->position = add(a->position, scale(a->velocity, step));
  }
}

static double energy(const Body* bodies) {
  double total = 0;
  for (int i = 0; i < kBodies; i++) {
    total += bodies[i].mass * dot(bodies[i].velocity, bodies[i].velocity) / 2;
    for (int j = 0; j < i; j++) {
      Vector gap = subtract(bodies[i].position, bodies[j].position);
      total -= bodies[i].mass * bodies[j].mass / sqrt(dot(gap, gap) + kSoftening);
    }
  }
  return total;
}

int main(int argc, char** argv) {
  Body bodies[kBodies] = {0};
  for (int i = 0; i < kBodies; i++) {
    bodies[i].position.x = coordinate();
    bodies[i].position.y = coordinate();
    bodies[i].position.z = coordinate();
    bodies[i].mass = 1.5 + coordinate();
  }
  printf("energy before %.9f\n", energy(bodies));
  for (int step = size_argument(argc, argv); step > 0; step--) advance(bodies, 1e-5);
  printf("energy after %.9f\n", energy(bodies));
  return 0;
}
