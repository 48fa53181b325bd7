// Makes clang write exceptions, virtual tables, templates and comdats.
#include <stdexcept>
#include <vector>

struct Shape {
  virtual ~Shape() = default;
  virtual double area() const = 0;
};

template <int kSides>
struct Polygon : virtual Shape {
  double area() const override { return kSides * 0.5; }
};

double total(unsigned count, double (Shape::*measure)() const) {
  static Polygon<3> triangle;
  std::vector<Shape*> shapes(count, &triangle);
  try {
    return (shapes.at(2)->*measure)();
  } catch (const std::out_of_range&) {
    throw 7;
  }
}
