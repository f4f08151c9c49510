// Faults that follow the data that they spoil.
#include "device/faults.h"

#include "core/containers.h"
#include "core/fail.h"

namespace tensel::device {

class Fault {
 public:
  Fault(BufferPtr buffer, std::string message) : buffer_(std::move(buffer)), message_(std::move(message)) {}

  bool has_failed(Backend& backend) {
    if (buffer_) backend.download(*buffer_, std::as_writable_bytes(std::span(&value_, 1)));
    buffer_.reset();
    return value_ != 0;
  }

  [[noreturn]] void raise() const { throw IndexError(fmt::format(fmt::runtime(message_), value_)); }

 private:
  BufferPtr buffer_;
  std::string message_;
  i64 value_ = 0;
};

namespace {

// A loop that never reads its state would otherwise collect checks without end.
constexpr int most_waiting_faults = 64;

/// Leaves only the first that failed.
void resolve(Backend& backend, std::vector<std::shared_ptr<Fault>>& faults) {
  const auto failed =
      std::ranges::find_if(faults, [&](const auto& fault) { return fault->has_failed(backend); });
  faults = failed != faults.end() ? std::vector{*failed} : std::vector<std::shared_ptr<Fault>>();
}

}  // namespace

void pass_on_faults(Backend& backend, const plan::Program& program, std::span<const BufferPtr> buffers) {
  const auto spoil = [&](const std::shared_ptr<Fault>& fault, const plan::OutputSet& reach) {
    for (int i = 0; i < length(program.outputs); ++i) {
      // An output that is an input's own buffer has its faults already.
      if (!reach.contains(i) || program.outputs[i] < length(program.inputs)) continue;
      std::vector<std::shared_ptr<Fault>>& faults = buffers[program.outputs[i]]->faults;
      find_or_add(faults, fault);
      if (length(faults) > most_waiting_faults) resolve(backend, faults);
    }
  };
  for (int input = 0; input < length(program.inputs); ++input) {
    for (const std::shared_ptr<Fault>& fault : buffers[input]->faults) spoil(fault, program.reach[input]);
  }
  for (const plan::Check& check : program.checks)
    spoil(std::make_shared<Fault>(buffers[check.buffer], check.message), check.reach);
}

void raise_faults(Backend& backend, Buffer& buffer) {
  buffer.check_not_lost();
  resolve(backend, buffer.faults);
  if (!buffer.faults.empty()) buffer.faults.front()->raise();
}

}  // namespace tensel::device
