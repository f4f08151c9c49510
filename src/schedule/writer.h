// Writes one kernel: the IR builder, joined to index expressions, launch parameters and the grid.
#pragma once

#include "ir/builder.h"
#include "schedule/problem.h"

namespace tensel::schedule {

using ir::Value;
using ir::Values;

/// The greater of two indices of one type.
Value signed_max(Value a, Value b);

/// The workgroup size of most kernels: enough to hide latency, and few enough to fit many on a core.
inline i64 usual_threads(const Target& target) {
  return std::min<i64>(256, floor_pow2(target.max_invocations));
}

class Writer : public ir::Builder {
 public:
  Writer(const Target& target, std::string name, i64 threads);

  [[nodiscard]] i64 threads() const { return threads_; }
  /// The invocation's number within its workgroup.
  [[nodiscard]] const Expr& thread() const { return thread_; }
  /// Sets the launch to `count` workgroups and returns this one's number.
  Expr launch(const Expr& count);
  /// Launches whole workgroups for `count` invocations, and returns this one's number, which may be past
  /// them.
  Expr launch_invocations(const Expr& count) {
    return launch(ceil_div(count, threads_)) * threads_ + thread_;
  }
  /// Ends the invocation where the condition holds.
  void return_if(Value condition);

  /// An integer as a variable of the index algebra.
  Expr bind(Value value, index::Range range);
  Expr bind_below(Value value, const Expr& extent) { return bind(value, {0, extent.range().hi - 1}); }
  /// Computes the digits of `flat` once, so that expressions made from them stay small.
  Coordinates bind_digits(const Expr& flat, const std::vector<Expr>& extents, const Order& order);

  /// In 32-bit two's complement. Whatever depends on symbols alone is computed by the host. With wide
  /// indices, throws MemoryError if the expression may not fit.
  Value value(const Expr& expr);
  /// The low bits of the expression, as a u32 or a u64.
  Value value(const Expr& expr, ir::Type type);
  /// As wide as its range needs: for an access to a buffer, or to be bound.
  Value position(const Expr& expr) { return value(expr, type_for(expr.range())); }
  /// `a < b`, for two that are not negative.
  Value is_below(const Expr& a, const Expr& b);
  /// For a count that a schedule runs through in 32 bits. Throws as `value` does.
  void require_narrow(index::Range range);
  /// Passed at launch even if it is a constant, so that passes which differ only in it share a kernel.
  Value uniform(const Expr& expr) { return parameter({Parameter::Kind::value, expr}); }
  Value holds(const Predicate& predicate);
  /// Runs `body(i)` where `predicates[i]` holds. Neighbours with equal predicates share a branch.
  void each_where(const std::vector<Predicate>& predicates, const std::function<void(int)>& body);

  Value scalar(int number, DType dtype);
  /// The kernel's buffer for a slot of the problem.
  int buffer(int slot, std::string_view name, bool written);

  /// After a barrier, lets `body` allocate the workgroup memory that is in use so far over again.
  void reuse_shared_memory(const Body& body);
  [[nodiscard]] bool fits_shared_memory() { return i64{4} * kernel().shared_words <= target().shared_bytes; }
  Stage finish();
  std::optional<Stage> finish_if_it_fits() {
    return fits_shared_memory() ? std::optional(finish()) : std::nullopt;
  }

 private:
  Value parameter(const Parameter& parameter);
  Value value(const index::Atom& atom);
  Value value(const index::Term& term, ir::Type type);
  [[nodiscard]] ir::Type type_for(index::Range a, index::Range b = {}) const;
  Value divide(const Expr& dividend, const Expr& divisor);

  i64 threads_;
  Values variables_;
  Expr thread_;
  std::vector<int> slots_;
  std::vector<Parameter> parameters_;
  std::array<Expr, 2> groups_{1, 1};
};

/// Shares the numbers below `count` out among a workgroup's invocations.
void share_numbers(Writer& writer, i64 count, const std::function<void(const Expr&)>& body);

}  // namespace tensel::schedule
