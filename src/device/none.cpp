// Buffers in the host's memory.
#include "device/none.h"

#include <algorithm>

#include "core/fail.h"

namespace tensel::device {
namespace {

class HostBuffer final : public Buffer {
 public:
  static std::vector<std::byte>& of(const Buffer& buffer) {
    return static_cast<const HostBuffer&>(buffer).bytes_;
  }

 private:
  mutable std::vector<std::byte> bytes_;
};

class NoBackend final : public Backend {
 public:
  BufferPtr allocate(i64 bytes) override {
    BufferPtr buffer = std::make_shared<HostBuffer>();
    HostBuffer::of(*buffer).resize(bytes);
    return buffer;
  }
  [[nodiscard]] i64 bytes_in_use() const override { return 0; }
  void trim() override {}
  void upload(const Buffer& buffer, std::span<const std::byte> bytes) override {
    std::ranges::copy(bytes, HostBuffer::of(buffer).begin());
  }
  void download(const Buffer& buffer, std::span<std::byte> bytes) override {
    std::copy_n(HostBuffer::of(buffer).begin(), bytes.size(), bytes.begin());
  }
  BufferPtr copy(const Buffer& buffer) override {
    BufferPtr copy = allocate(0);
    HostBuffer::of(*copy) = HostBuffer::of(buffer);
    return copy;
  }

  PipelinePtr compile(const ir::ValidKernel& /*kernel*/, bool /*in_parts*/) override { refuse(); }
  void run(std::span<const Command> /*commands*/, bool /*repeats*/) override { refuse(); }
  PipelinePtr load(const ForeignShader& /*shader*/) override { refuse(); }
  void dispatch(const ForeignCommand& /*command*/) override { refuse(); }
  double time(const std::function<void()>& /*work*/) override { refuse(); }
  void synchronize() override {}
  void ping() override {}

 private:
  [[noreturn]] static void refuse() {
    throw DeviceError(
        "the device 'none' runs nothing; do this work inside the exported function, or on another device");
  }
};

}  // namespace

Context& none_context() {
  static Context* const context = [] {
    Target target;
    target.max_bindings = 16;
    target.max_binding_bytes = i64{1} << 31;
    const auto open = [](const Target& /*target*/) { return std::make_unique<NoBackend>(); };
    return new Context("none", {"none", "no device", true, target, open});
  }();
  return *context;
}

}  // namespace tensel::device
