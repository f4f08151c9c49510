// What the emitters of shader text share: names, expressions, indentation and regions.
#pragma once

#include <string>
#include <vector>

#include "ir/kernel.h"

namespace tensel::text {

/// A name for each buffer that is distinct, and no keyword or built-in name, whatever the user called it.
std::vector<std::string> buffer_names(const ir::Kernel& kernel);

/// The bits as an unsigned literal: decimal for a count, hexadecimal for a mask.
std::string word_literal(u64 bits);

/// An operation that the languages spell alike, with $0, $1 and $2 for its operands; empty for any other.
std::string_view common_pattern(ir::Op op);

/// The same shader without comments and spare spaces, and with short names. Buffer i becomes "b<i>_".
std::string minify(std::string_view shader);

/// The statements of a kernel's entry point, in a language with C's braces.
class Body {
 public:
  /// `loop` is what opens an endless loop, such as "while (true)".
  Body(const ir::Kernel& kernel, std::string_view loop);

  [[nodiscard]] bool is_used(ir::Id id) const { return uses_[id] > 0; }
  /// Gives the instruction's result a fresh name that tells what made it.
  const std::string& name(ir::Id id);
  /// Spells the result out at each use instead.
  void alias(ir::Id id, std::string expression) { spellings_[id] = std::move(expression); }
  /// Does so if that repeats no work and reads well, and returns whether it did.
  bool try_alias(ir::Id id, const std::string& expression);
  [[nodiscard]] const std::string& spelling(ir::Id id) const { return spellings_[id]; }
  /// The pattern with the instruction's operands for $0 to $4, in brackets where they need them.
  [[nodiscard]] std::string fill(std::string_view pattern, const ir::Instruction& instruction) const;

  /// Whether the instruction is a variable that the next one sets, so that one statement can do both.
  [[nodiscard]] bool is_set_at_once(ir::Id id) const;

  void line(std::string_view statement);
  /// Prints an instruction from `begin_if` to `finish`.
  void region(const ir::Instruction& instruction);
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  [[nodiscard]] bool can_move(ir::Id id) const;
  void find_steady_reads();

  const ir::Kernel& kernel_;
  std::string loop_;
  std::vector<std::string> spellings_{kernel_.code.size()};
  /// A use in another region counts as two.
  std::vector<int> uses_;
  /// The reads of a variable that keeps its value for as long as they are needed.
  std::vector<bool> steady_;
  std::string text_;
  int names_ = 0;
  int depth_ = 1;
};

}  // namespace tensel::text
