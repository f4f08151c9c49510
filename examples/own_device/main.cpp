// An application draws frames in its own Vulkan buffer, and Tensel blurs each straight into another.
#include <iostream>

#include "application.h"
#include "tensel/tensel.h"
#include "tensel/vulkan.h"

namespace ts = tensel;

int main() try {
  const Application app;
  const ts::SharedDevice shared({.instance = app.instance,
                                 .api_version = app.api_version,
                                 .physical_device = app.physical_device,
                                 .device = app.device,
                                 .create_info = &app.device_info,
                                 .queue_family = app.queue_info.queueFamilyIndex});

  constexpr std::int64_t side = 64;
  constexpr std::int64_t row_bytes = 4 * side;
  const ts::Shape shape{side, side, 4};
  const MappedBuffer drawn(app, shared.bytes_for(shape, ts::DType::uint8));
  const MappedBuffer blurred(app, drawn.range.range);
  const ts::Tensor frame = shared.wrap(drawn.range, shape, ts::DType::uint8);

  for (const std::uint32_t red : {90, 180}) {
    // The application's work goes into the queue first: opaque black above, and red below.
    app.submit([&](VkCommandBuffer commands) {
      constexpr std::uint32_t black = 0xff000000;
      constexpr VkDeviceSize half = side / 2 * row_bytes;
      vkCmdFillBuffer(commands, drawn.range.buffer, 0, half, black);
      vkCmdFillBuffer(commands, drawn.range.buffer, half, half, black | red);
    });
    shared.eval_into(ts::image::box_blur(frame, 1), blurred.range);
    shared.submit();

    // Commands that use the result could be submitted now. Only the host must wait.
    check(vkQueueWaitIdle(app.queue));
    std::cout << "red across the edge:";
    for (std::int64_t y = side / 2 - 2; y < side / 2 + 2; ++y)
      std::cout << ' ' << int{static_cast<const std::uint8_t*>(blurred.data)[y * row_bytes]};
    std::cout << '\n';
  }
  std::cout << "dispatches: " << ts::stats().dispatches
            << ", bytes of Tensel's own: " << ts::stats().bytes_in_use << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
