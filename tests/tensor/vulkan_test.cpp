// Work on an application's own Vulkan device and buffers, under the validation layer.
#include "tensel/vulkan.h"

#include <cstring>

#include "../../examples/own_device/application.h"
#include "device/support.h"

namespace tensel {
namespace {

VulkanHandles handles_of(const Application& app) {
  return {app.instance, app.api_version,  app.physical_device,
          app.device,   &app.device_info, app.queue_info.queueFamilyIndex};
}

class Shared : public testing::Test {
 protected:
  static constexpr std::uint8_t untouched = 0xa5;

  // The layer prints what it finds, which includes any object that outlives the device.
  void SetUp() override { testing::internal::CaptureStdout(); }
  void TearDown() override {
    shared.reset();
    app.reset();
    EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
  }

  void make_application(u32 version, const void* features) {
    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation", 1);
    setenv("VK_LAYER_ENABLES",
           "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT:"
           "VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT",
           1);
    app.emplace(version, features);
    unsetenv("VK_INSTANCE_LAYERS");
    unsetenv("VK_LAYER_ENABLES");
    u32 layers = 0;
    vkEnumerateDeviceLayerProperties(app->physical_device, &layers, nullptr);
    EXPECT_GT(layers, 0U);
  }
  void open(u32 version = VK_API_VERSION_1_1, const void* features = nullptr) {
    make_application(version, features);
    shared.emplace(handles_of(*app));
  }

  template <class T>
  static void fill(const MappedBuffer& buffer, const std::vector<T>& values) {
    std::memset(buffer.data, untouched, buffer.range.range);
    std::ranges::copy(values, static_cast<T*>(buffer.data));
  }
  template <class T>
  std::vector<T> finish_and_read(const MappedBuffer& buffer, i64 count, i64 first = 0) {
    shared->submit();
    check(vkQueueWaitIdle(app->queue));
    const T* start = static_cast<const T*>(buffer.data) + first;
    return {start, start + count};
  }

  /// Each type that a feature speeds up, into a range with other data on both sides.
  void expect_every_width_works() {
    constexpr i64 count = 101;
    constexpr i64 offset = 256;
    const MappedBuffer in(*app, 1024);
    const MappedBuffer out(*app, 2048);
    fill(in, iota(count));
    const Tensor x = shared->wrap(in.range, {count}, DType::int32);
    std::vector<int> expected = iota(count);
    std::ranges::reverse(expected);
    for (const DType dtype : {DType::uint8, DType::int16, DType::float16, DType::int64, DType::float64}) {
      if (!shared->device().supports(dtype)) continue;
      fill<int>(out, {});
      const VkDescriptorBufferInfo range{out.range.buffer, offset, shared->bytes_for({count}, dtype)};
      shared->eval_into(astype(flip(x), dtype), range);
      EXPECT_EQ(astype(shared->wrap(range, {count}, dtype), DType::int32).to_vector<int>(), expected);
      EXPECT_THAT(finish_and_read<std::uint8_t>(out, offset), testing::Each(untouched));
      EXPECT_THAT(finish_and_read<std::uint8_t>(out, offset, offset + static_cast<i64>(range.range)),
                  testing::Each(untouched));
    }
  }

  std::optional<Application> app;
  std::optional<SharedDevice> shared;
};

TEST_F(Shared, UsesNoFeatureThatIsNotEnabled) {
  open();
  const Target& target = shared->device().context().adapter.target;
  EXPECT_FALSE(target.storage8 || target.storage16 || target.int64 || target.float64 ||
               target.preserve_specials);
  expect_every_width_works();
}

TEST_F(Shared, FindsFeaturesInEitherKindOfStructure) {
  VkPhysicalDevice16BitStorageFeatures storage16{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES, .storageBuffer16BitAccess = VK_TRUE};
  VkPhysicalDeviceVulkan12Features v12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                       .pNext = &storage16,
                                       .storageBuffer8BitAccess = VK_TRUE,
                                       .shaderFloat16 = VK_TRUE};
  const VkPhysicalDeviceFeatures2 core{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &v12, {.shaderFloat64 = VK_TRUE}};
  open(VK_API_VERSION_1_2, &core);
  const Target& target = shared->device().context().adapter.target;
  EXPECT_TRUE(target.storage8 && target.storage16 && target.float64);
  EXPECT_FALSE(target.int64);
  expect_every_width_works();
}

TEST_F(Shared, AResultIsWrittenByItsOwnKernel) {
  open();
  const MappedBuffer in(*app, 32);
  const MappedBuffer out(*app, 32);
  fill(in, iota(6));
  const Tensor x = shared->wrap(in.range, {2, 3}, DType::int32);
  shared->eval_into(cummax(permute_dims(10 - x, {1, 0}), 0), out.range);
  EXPECT_EQ(finish_and_read<int>(out, 6), (std::vector{10, 7, 10, 7, 10, 7}));
  EXPECT_EQ(shared->device().context().dispatches(), 1);
  EXPECT_EQ(shared->device().context().backend().bytes_in_use(), 0);
}

TEST_F(Shared, ALargerTemporaryDoesNotTakeTheResultsRange) {
  open();
  constexpr i64 count = 1000;
  constexpr i64 kept = 960;
  const MappedBuffer out(*app, 8 * count);
  fill<int>(out, {});
  const Tensor sorted = sort(cummax(sort(flip(counting(count, 0, shared->device())))));
  shared->eval_into(slice(sorted, {Slice{0, kept}}) + 1, {out.range.buffer, 0, 4 * kept});
  EXPECT_EQ(finish_and_read<int>(out, kept), iota(kept, 1));
  EXPECT_THAT(finish_and_read<std::uint8_t>(out, count, 4 * kept), testing::Each(untouched));
}

TEST_F(Shared, ACompiledFunctionSeesEachFrameWithNoWaitBetween) {
  open();
  const MappedBuffer in(*app, 16);
  const MappedBuffer out(*app, 48);
  const Tensor x = shared->wrap(in.range, {4}, DType::int32);
  const CompiledFunction twice = compile([](const Tensors& given) { return Tensors{given[0] * 2}; });
  Tensors results;
  for (u32 frame = 0; frame < 3; ++frame) {
    app->submit(
        [&](VkCommandBuffer commands) { vkCmdFillBuffer(commands, in.range.buffer, 0, 16, frame + 1); });
    const VkDescriptorBufferInfo result = shared->range_of(results.emplace_back(twice(x)));
    shared->submit();
    app->submit([&](VkCommandBuffer commands) {
      const VkBufferCopy region{result.offset, u64{16} * frame, 16};
      vkCmdCopyBuffer(commands, result.buffer, out.range.buffer, 1, &region);
    });
  }
  EXPECT_EQ(finish_and_read<int>(out, 12), (std::vector{2, 2, 2, 2, 4, 4, 4, 4, 6, 6, 6, 6}));
}

TEST_F(Shared, AWrappedBufferIsReadAfreshAndNeverWritten) {
  open();
  const MappedBuffer in(*app, 16);
  const SpirvModule first_texel = SpirvModule::from_glsl(R"(#version 450
      layout(binding = 0) buffer Out { int value; };
      layout(binding = 1, r32i) readonly uniform iimage2D picture;
      void main() { value = imageLoad(picture, ivec2(0)).x; })");
  const Tensor picture = shared->wrap(in.range, {2, 2}, DType::int32);
  for (const int first : {5, 7}) {
    fill(in, iota(4, first));
    const Tensor written = shared->wrap({in.range.buffer, 0, 16}, {4}, DType::int32);
    first_texel.dispatch({.bindings = {{std::pair(0, 0), written}, {std::pair(0, 1), picture}}});
    EXPECT_EQ(written.to_vector<int>(), iota(4, first));
    const Tensor other = shared->wrap(in.range, {4}, DType::int32);
    first_texel.dispatch({.bindings = {{std::pair(0, 0), other}, {std::pair(0, 1), picture * 0}}});
    other += 1;
    EXPECT_EQ(other.to_vector<int>()[0], 1);
    EXPECT_EQ(finish_and_read<int>(in, 4), iota(4, first));
  }
}

TEST_F(Shared, BadRangesAreRefusedAndNothingIsWritten) {
  open();
  const MappedBuffer buffer(*app, 512);
  fill(buffer, iota(128));
  const auto wrap = [&](VkDeviceSize offset, VkDeviceSize size) {
    return shared->wrap({buffer.range.buffer, offset, size}, {5}, DType::int32);
  };
  EXPECT_THAT([&] { wrap(0, 20); }, fails_with<ValueError>("needs a range of 32 bytes, not 20"));
  EXPECT_THAT([&] { wrap(0, VK_WHOLE_SIZE); }, fails_with<ValueError>("VK_WHOLE_SIZE"));
  EXPECT_THAT([&] { wrap(4, 32); }, fails_with<ValueError>("multiple of"));
  EXPECT_THAT([&] { shared->eval_into(flip(wrap(0, 32)), buffer.range); },
              fails_with<ValueError>("reads the range"));
  EXPECT_THAT([&] { shared->eval_into(counting(5), buffer.range); },
              fails_with<ValueError>("the tensor is on"));
  EXPECT_EQ(finish_and_read<int>(buffer, 128), iota(128));
  EXPECT_THAT([&] { shared->eval_into(take(wrap(0, 32), wrap(0, 32) + 1), {buffer.range.buffer, 256, 32}); },
              testing::Throws<IndexError>());
}

TEST_F(Shared, HandlesThatDoNotSuitAreRefused) {
  const VkPhysicalDeviceVulkan12Features v12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                             .vulkanMemoryModel = VK_TRUE};
  make_application(VK_API_VERSION_1_2, &v12);
  VulkanHandles handles = handles_of(*app);
  const auto share = [&] { shared.emplace(handles); };
  EXPECT_THAT(share, fails_with<ValueError>("vulkanMemoryModelDeviceScope"));
  handles.queue_index = 1;
  EXPECT_THAT(share, fails_with<ValueError>("no unprotected queue 1"));
  handles.api_version = VK_API_VERSION_1_0;
  EXPECT_THAT(share, fails_with<ValueError>("1.1 or later"));
  handles.create_info = nullptr;
  EXPECT_THAT(share, fails_with<ValueError>("create_info"));
}

TEST_F(Shared, ItsEndFinishesTheWorkAndLeavesTensorsThatThrow) {
  open();
  const MappedBuffer out(*app, 16);
  const Tensor x = counting(4, 0, shared->device());
  shared->eval_into(x + 1, out.range);
  shared->submit();
  shared.reset();
  EXPECT_EQ(static_cast<const int*>(out.data)[3], 4);
  EXPECT_THAT([&] { (void)x.to_vector<int>(); }, testing::Throws<DeviceError>());
  EXPECT_THAT([&] { counting(4, 0, x.device()); }, fails_with<DeviceError>("SharedDevice is gone"));
  synchronize();
}

}  // namespace
}  // namespace tensel
