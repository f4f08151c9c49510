// Probing a function with other sizes than its example's.
#include "web/sizes.h"

#include <algorithm>

#include "core/fail.h"

namespace tensel::web {
namespace {

// A 4096 x 4096 picture of four channels. Kernels are chosen for the largest sizes, so a bound costs speed.
constexpr i64 most_default_elements = i64{1} << 26;
constexpr i64 largest_default_radius = 127;
constexpr i64 largest_step = 64;

using Axis = std::pair<int, int>;

class Prober {
 public:
  Prober(Signature& signature, const std::vector<Target>& targets) : signature_(signature) {
    for (const Target& target : targets) tracers_.emplace_back(signature, target);
  }

  void run() {
    for (const int argument : tracers_.front().find_radii()) add_radius(argument);
    for (WebInput& input : signature_.inputs) {
      if (input.suppose) find_plain_values(input);
    }
    weights_ = tracers_.front().sample(signature_.example()).sources;
    std::map<i64, std::vector<Axis>> by_extent;
    for (int i = 0; i < length(signature_.inputs); ++i) {
      for (const auto& [axis, range] : signature_.inputs[i].dynamic)
        by_extent[signature_.inputs[i].shape[axis]].emplace_back(i, axis);
    }
    for (auto& [extent, axes] : by_extent) {
      // Axes that the function will not let grow alone must be equal.
      std::erase_if(axes, [&](const Axis& axis) { return try_to_add({axis}); });
      if (axes.empty() || try_to_add(axes)) continue;
      fail<ValueError>(
          "export_web: the function takes no other extent than {} on {}; leave it out of dynamic", extent,
          name_of(axes.front()));
    }
    choose_bounds();
  }

 private:
  [[nodiscard]] std::string name_of(const Axis& axis) const {
    return fmt::format("axis {} of {}", axis.second, signature_.inputs[axis.first].name);
  }

  void add_radius(int argument) {
    WebInput& input = signature_.inputs[argument];
    const i64 least = input.values.least.value_or(0);
    const i64 most = input.values.most.value_or(std::max(least, largest_default_radius));
    if (least < 0 || least > most)
      fail<ValueError>("export_web: the radius {} cannot be from {} to {}", input.name, least, most);
    input.values = {least, most};
    signature_.size_at[{argument, 0}] = length(signature_.sizes);
    signature_.sizes.push_back({input.name, 1, most, {least, most}});
    open_.push_back(false);
  }

  /// Narrows an integer's range to the widths at which the function does with it what it does with 0.
  void find_plain_values(WebInput& input) {
    const auto skeleton_with = [&](i64 value) {
      input.suppose(value);
      const std::optional<Sample> sample = tracers_.front().try_sample(signature_.example());
      return sample ? sample->skeleton : Digest();
    };
    const Digest plain = skeleton_with(0);
    index::Range range;
    for (const int bits : {7, 8, 15, 16, 31, 32, 63}) {
      const i64 most = INT64_MAX >> (63 - bits);
      if (skeleton_with(most) != plain) break;
      range.hi = most;
      if (skeleton_with(~most) == plain) range.lo = ~most;
    }
    input.suppose(0);
    input.values = {std::max(range.lo, input.values.least.value_or(range.lo)),
                    std::min(range.hi, input.values.most.value_or(range.hi))};
  }

  /// Makes one size of the axes, if the function takes another extent on them.
  bool try_to_add(const std::vector<Axis>& axes) {
    const i64 extent = signature_.inputs[axes.front().first].shape[axes.front().second];
    WebRange asked;
    for (const auto& [input, axis] : axes) {
      const auto& [least, most] = signature_.inputs[input].dynamic.at(axis);
      if (least) asked.least = std::max(*least, asked.least.value_or(0));
      if (most) asked.most = std::min(*most, asked.most.value_or(*most));
      signature_.size_at[{input, axis}] = length(signature_.sizes);
    }
    signature_.sizes.push_back({name_of(axes.front())});
    Size& size = signature_.sizes.back();
    for (size.step = 1; size.step <= largest_step; ++size.step) {
      size.example = extent / size.step;
      // A function may take nothing larger than its example. An extent of 1 proves nothing: it broadcasts.
      const auto takes_next = [&](i64 direction) {
        const i64 next = std::max<i64>(size.example + direction, 2);
        return next != size.example && takes(next) && (direction < 0 || takes(next + 1));
      };
      if (extent % size.step != 0 || (!takes_next(1) && !takes_next(-1))) continue;
      size.range = {ceil_div(asked.least.value_or(1), size.step), asked.most.value_or(extent) / size.step};
      if (!asked.most) size.range.hi = std::max(size.range.hi, size.range.lo);
      if (size.range.lo > size.range.hi)
        fail<ValueError>("export_web: no extent is in the range of {}", size.name);
      size.example = std::clamp(size.example, size.range.lo, size.range.hi);
      open_.push_back(!asked.most);
      return true;
    }
    signature_.sizes.pop_back();
    for (const Axis& axis : axes) signature_.size_at.erase(axis);
    return false;
  }

  /// With this for the newest size.
  bool takes(i64 value) {
    Point point = signature_.example();
    point.back() = value;
    const std::optional<Sample> sample = tracers_.front().try_sample(point);
    const auto is_known = [&](const Source& source) {
      return source.kind != Source::Kind::weight || std::ranges::count(weights_, source) > 0;
    };
    if (sample && value > signature_.sizes.back().example && signature_.sizes.back().example > 1 &&
        !std::ranges::all_of(sample->sources, is_known)) {
      fail<ValueError>(
          "export_web: the function makes a tensor of host data that changes with {}; compute it with "
          "Tensel's operations, or make it an input",
          signature_.sizes.back().name);
    }
    return sample.has_value();
  }

  bool is_modest(const Point& point) {
    return std::ranges::all_of(tracers_, [&](Tracer& tracer) {
      const std::optional<Sample> sample = tracer.try_sample(point);
      return sample && std::ranges::all_of(sample->shapes, [](const Shape& shape) {
               return element_count(shape) <= most_default_elements;
             });
    });
  }

  /// Doubles the smallest of the bounds that were not given, for as long as any can grow.
  void choose_bounds() {
    Point top;
    for (const Size& size : signature_.sizes) top.push_back(size.range.hi);
    for (Tracer& tracer : tracers_) tracer.sample(top);
    for (;;) {
      int smallest = -1;
      const auto extent = [&](int i) { return top[i] * signature_.sizes[i].step; };
      for (int i = 0; i < length(top); ++i) {
        if (open_[i] && (smallest < 0 || extent(i) < extent(smallest))) smallest = i;
      }
      if (smallest < 0) return;
      Point larger = top;
      larger[smallest] = ceil_pow2(top[smallest] + 1);
      open_[smallest] = larger[smallest] <= most_default_elements && is_modest(larger);
      if (open_[smallest]) signature_.sizes[smallest].range.hi = top[smallest] = larger[smallest];
    }
  }

  Signature& signature_;
  std::vector<Tracer> tracers_;
  std::vector<Source> weights_;
  /// For each size, whether its bound may still rise.
  std::vector<bool> open_;
};

}  // namespace

void find_sizes(Signature& signature, const std::vector<Target>& targets) {
  Prober(signature, targets).run();
}

}  // namespace tensel::web
