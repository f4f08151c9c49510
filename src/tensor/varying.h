// Tells operations that one graph has to serve many sizes.
#pragma once

namespace tensel {

/// Set while its thread traces an export with dynamic axes. An operation that would choose its graph by sizes
/// should take its most general form then.
inline thread_local bool sizes_vary = false;

}  // namespace tensel
