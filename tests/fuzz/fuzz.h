// What the fuzz targets share.
#pragma once

#include <cstdint>
#include <span>

#include "tensel/error.h"

/// libFuzzer's own change of bytes.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace tensel::fuzz {

/// A refusal is a right answer to bad input. Any other exception, an internal error too, ends the run.
template <class Work>
int unless_refused(const Work& work) {
  try {
    work();
  } catch (const ValueError&) {
    return 0;
  } catch (const TypeError&) {
    return 0;
  } catch (const IndexError&) {
    return 0;
  } catch (const MemoryError&) {
    return 0;
  } catch (const DeviceError&) {
    return 0;
  }
  return 0;
}

}  // namespace tensel::fuzz
