// Users' kernels: which outputs an invocation runs the body for, and where the body's writes go.
#include <algorithm>
#include <numeric>

#include "schedule/body_run.h"
#include "schedule/families.h"
#include "schedule/tile.h"

namespace tensel::schedule {
namespace {

using Leaf = graph::Body::Leaf;

// Past this many instructions, more copies of a body cost more in registers and compile time than they save.
constexpr i64 most_instructions = 2048;
constexpr i64 most_copies = 16;
// Rows that an invocation takes of a stencil, whose reads overlap from one row to the next.
constexpr i64 stencil_rows = 4;
// Enough bytes in flight for each invocation to keep the memory busy.
constexpr i64 bytes_in_flight = 32;

class UserKernel {
 public:
  UserKernel(const Problem& problem, const KernelFamily& kernel, const Target& target)
      : problem_(problem),
        kernel_(kernel),
        body_(*kernel.body),
        writer_(target, "kernel", body_.is_tiled() ? body_.code.workgroup_size : usual_threads(target)) {}

  Schedule run() {
    if (body_.is_tiled()) {
      run_tiled();
    } else {
      run_blocks();
    }
    std::vector<Scratch> scratch;
    if (body_.needs_alarm(writer_.target())) {
      check_loop_budget();
      scratch.push_back({4, true, true});
    }
    return {{writer_.finish()}, scratch};
  }

 private:
  /// `place` is the block's coordinates, or a tiled body's workgroup.
  [[nodiscard]] Leaves leaves_at(const Coordinates& place) const {
    Leaves leaves;
    for (const auto& [kind, axis, input] : body_.leaves) {
      switch (kind) {
        case Leaf::Kind::coordinate:
        case Leaf::Kind::group: leaves.push_back(place[axis]); break;
        case Leaf::Kind::output_extent: leaves.push_back(problem_.extents[axis]); break;
        case Leaf::Kind::input_extent: leaves.push_back(kernel_.parts[input].extents[axis]); break;
        case Leaf::Kind::thread: leaves.push_back(writer_.thread()); break;
        case Leaf::Kind::group_count: leaves.push_back(kernel_.parts.back().extents[axis]); break;
      }
    }
    return leaves;
  }

  void store(int output, const Points& points, const Values& elements) {
    const auto position = std::ranges::find(kernel_.outputs, output) - kernel_.outputs.begin();
    if (position == length(kernel_.outputs)) return;
    const Problem& part = position == 0 ? problem_ : kernel_.parts[body_.reads.size() + position - 1];
    Hooks(writer_, part).store(points, elements);
  }

  /// The digits of a number below the product of the counts, each with its true range.
  Coordinates digits_of(const Expr& number, const std::vector<Expr>& counts, const Order& order) {
    Coordinates digits = writer_.bind_digits(number, counts, order);
    for (int axis = 0; axis < length(digits); ++axis) {
      digits[axis] = writer_.bind(writer_.value(digits[axis]), {0, counts[axis].range().hi - 1});
    }
    return digits;
  }

  void run_tiled() {
    const std::vector<Expr>& grid = kernel_.parts.back().extents;
    const Coordinates group = digits_of(writer_.launch(product(grid)), grid, {0, 1, 2});
    writer_.allocate_shared(body_.code.shared_words);
    // Workgroup memory starts with whatever another kernel left there.
    share_numbers(writer_, body_.code.shared_words,
                  [&](const Expr& word) { writer_.shared_store(writer_.value(word), writer_.word(0)); });
    if (body_.code.shared_words > 0) writer_.barrier();
    run_body(writer_, problem_, kernel_, {leaves_at(group)},
             [&](int output, const Point& point, Value element) { store(output, {point}, {element}); });
  }

  /// How many runs of the body an invocation makes along each axis, within `copies` in all.
  [[nodiscard]] Shape choose_runs(const Order& order, i64 copies) const {
    const Shape& block = *body_.block;
    Shape runs(problem_.rank(), 1);
    Shape box = vector_block(problem_, problem_.output);
    for (int axis = 0; axis < problem_.rank(); ++axis)
      runs[axis] = box[axis] / std::gcd(box[axis], block[axis]);
    if (element_count(runs) > copies) return Shape(problem_.rank(), 1);
    // The first long axis has the neighbouring invocations, so a stencil's rows lie along the second.
    Order long_axes = order;
    std::erase_if(long_axes, [&](int axis) { return problem_.limits()[axis] <= stencil_rows; });
    const auto overlaps = [&](int reads) { return reads > element_count(block); };
    if (long_axes.size() > 1 && runs[long_axes[1]] == 1 && std::ranges::any_of(body_.reads, overlaps)) {
      runs[long_axes[1]] = std::min(stencil_rows, floor_pow2(copies / element_count(runs)));
    }
    return runs;
  }

  void run_blocks() {
    const Shape& block = *body_.block;
    const Order order = completed(problem_.output.order, problem_.rank());
    // Copies of a loop would run one after another, and share the driver's budget of iterations.
    const i64 copies = body_.loops || problem_.small
                           ? 1
                           : std::clamp<i64>(most_instructions / length(body_.code.code), 1, most_copies);
    const Shape runs = choose_runs(order, copies);
    Shape box = runs;
    for (int axis = 0; axis < problem_.rank(); ++axis) box[axis] *= block[axis];
    const i64 repeats =
        std::clamp<i64>(bytes_in_flight / (element_count(box) * size_of(problem_.output.dtype)), 1,
                        std::min<i64>(8, copies / element_count(runs)));

    const std::vector<Expr> counts = tile_counts(problem_.extents, box);
    const Expr boxes = product(counts);
    const Expr group = writer_.launch(ceil_div(boxes, repeats * writer_.threads()));
    std::vector<Leaves> leaves;
    Points points;
    for (i64 repeat = 0; repeat < repeats; ++repeat) {
      Expr number = (group * repeats + repeat) * writer_.threads() + writer_.thread();
      Predicate inside;
      inside.require_below(number, boxes);
      if (repeat == 0) {
        writer_.return_if(~writer_.holds(inside));
        inside = {};
      } else {
        // A spare run repeats the last box and stores nothing, so that every coordinate is in range.
        number = min(number, boxes - 1);
      }
      const Coordinates digits = digits_of(number, counts, order);
      for (const Point& run : enumerate(runs, order)) {
        Points elements = enumerate(block, completed({}, problem_.rank()));
        for (Point& element : elements) {
          for (int axis = 0; axis < problem_.rank(); ++axis) {
            element.coordinates[axis] = element.coordinates[axis] + run.coordinates[axis] * block[axis];
          }
          element.valid = inside;
        }
        elements = place(std::move(elements), digits, box, problem_.extents);
        leaves.push_back(leaves_at(elements.front().coordinates));
        points.append_range(elements);
      }
    }
    std::vector<Values> results(body_.outputs);
    run_body(writer_, problem_, kernel_, leaves,
             [&](int output, const Point& /*point*/, Value element) { results[output].push_back(element); });
    for (const int output : kernel_.outputs) store(output, points, results[output]);
  }

  void check_loop_budget() {
    const int slot = problem_.input_slots + length(kernel_.outputs);
    const u64 alarm = ir::BufferAccess{writer_.buffer(slot, "alarm", true), 4}.encode();
    const Value unknown = writer_.emit(ir::Op::atomic_load, ir::Type::u32, {writer_.word(0)}, alarm);
    writer_.when(is_loop_budget_spent(writer_, unknown), [&] {
      writer_.emit(ir::Op::atomic_store, ir::Type::none, {writer_.word(0), writer_.word(1)}, alarm);
    });
  }

  const Problem& problem_;
  const KernelFamily& kernel_;
  const graph::Body& body_;
  Writer writer_;
};

}  // namespace

Schedule schedule_user_kernel(const Problem& problem, const KernelFamily& kernel, const Target& target) {
  return UserKernel(problem, kernel, target).run();
}

}  // namespace tensel::schedule
