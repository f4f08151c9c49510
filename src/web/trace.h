// Traces a function at given sizes, and drafts its program for a browser's target.
#pragma once

#include "plan/draft.h"
#include "tensel/web.h"
#include "web/fit.h"

namespace tensel::web {

/// A number that the page chooses with each call: the extent of some axes, or a blur's radius.
struct Size {
  std::string name;
  /// The number is a multiple of this. Points and ranges count the multiples.
  i64 step = 1;
  i64 example = 0;
  index::Range range;
};

/// A function, and what it takes.
struct Signature {
  Function function;
  Device device;
  std::vector<WebInput> inputs;
  /// As in WebOptions.
  bool branches_on_sizes = false;
  std::function<std::vector<SizeStep>()> size_steps;
  std::vector<Size> sizes;
  /// By input and axis, the position in `sizes`. A scalar's value is its axis 0.
  std::map<std::pair<int, int>, int> size_at;

  [[nodiscard]] Point example() const;
  [[nodiscard]] Box box() const;
  /// "axis 0 of x = 5, radius = 2".
  [[nodiscard]] std::string describe(const Point& point) const;
};

/// Where one of a program's first buffers comes from.
struct Source {
  enum class Kind : std::uint8_t { argument, weight, stream };
  Kind kind = Kind::argument;
  /// An argument's position, or a stream's number.
  int number = 0;
  /// Of a weight's bytes.
  Digest digest;

  bool operator==(const Source&) const = default;
};

/// The program at one point. It holds no device memory.
struct Sample {
  Point point;
  /// Its tasks' scalars are arguments' positions.
  plan::Draft draft;
  std::vector<Source> sources;
  std::vector<DType> output_types;
  std::vector<Shape> output_shapes;
  /// The bytes of each argument's storage, then of each buffer that the program fills.
  std::vector<i64> bytes;
  /// Of every node, padded and not.
  std::vector<Shape> shapes;
  std::vector<SizeStep> steps;
  /// Equal for samples that differ only in sizes and in what `visit_sizes` shows.
  Digest skeleton;
};

using Weights = std::unordered_map<Digest, std::vector<std::byte>, Digest::Hash>;

class Tracer {
 public:
  Tracer(const Signature& signature, const Target& target) : signature_(signature), target_(target) {}

  [[nodiscard]] const Signature& signature() const { return signature_; }

  /// Adds the bytes of what the function captures to `weights`, if given.
  Sample sample(const Point& point, Weights* weights = nullptr);
  /// Nothing if the function or the target does not take these sizes.
  std::optional<Sample> try_sample(const Point& point);
  /// The arguments that are a blur's radius.
  [[nodiscard]] std::vector<int> find_radii() const;

 private:
  struct Traced;
  [[nodiscard]] Traced trace(const Point& point) const;
  Digest weigh(const graph::NodePtr& node, Weights* weights);

  const Signature& signature_;
  Target target_;
  /// Weights are read from the device once, for as long as they live.
  std::map<std::weak_ptr<device::Buffer>, Digest, std::owner_less<>> digests_;
};

}  // namespace tensel::web
