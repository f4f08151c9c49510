// Waiting for a device from Python: without the GIL, until Ctrl-C, and safely while the interpreter exits.
#include <atomic>
#include <chrono>
#include <csignal>

#include "bindings.h"
#include "tensel/wait.h"

namespace tensel::python {
namespace {

// Looking for Ctrl-C takes the GIL, which another thread may keep for milliseconds.
constexpr std::chrono::milliseconds between_looks(50);

std::atomic<bool> is_exiting = false;
/// The C module behind `signal`, whose calls run no Python code and so no handler.
nb::handle signals;
std::atomic<unsigned long> main_thread = 0;
/// False once the interpreter has begun to take its modules apart. Only the main thread uses it.
bool has_modules = true;

/// Any other handler runs after the call, because it might use the device that is being waited for.
void raise_interrupt() {
  static std::chrono::steady_clock::time_point last_look;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_look < between_looks) return;
  last_look = now;
  const nb::gil_scoped_acquire gil;
  const nb::object handler = signals.attr("getsignal")(SIGINT);
  if (!handler.is(signals.attr("default_int_handler")) || PyOS_InterruptOccurred() == 0) return;
  PyErr_SetNone(PyExc_KeyboardInterrupt);
  throw nb::python_error();
}

void wait(const std::function<bool()>& is_over) {
  const bool is_main = PyThread_get_thread_ident() == main_thread;
  std::optional<nb::gil_scoped_release> released;
  if (const PyThreadState* own = is_exiting ? nullptr : PyGILState_GetThisThreadState();
      own != nullptr && own == PyThreadState_GetUnchecked()) {
    released.emplace();
  }
  do {
    if (is_exiting && !is_main) throw DeviceError("the interpreter is exiting");
    if (is_main && has_modules) raise_interrupt();
  } while (!is_over());
}

}  // namespace

void bind_waiting() {
  signals = nb::module_::import_("_signal").release();
  main_thread =
      nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  set_waiter(wait);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] {
    has_modules = false;
    // What a daemon thread holds is never freed, and is no fault to report.
    if (nb::cast<int>(nb::module_::import_("threading").attr("active_count")()) > 1)
      nb::set_leak_warnings(false);
  }));
  Py_AtExit([] {
    has_modules = false;
    is_exiting = true;
    keep_devices_until_exit();
  });
}

}  // namespace tensel::python
