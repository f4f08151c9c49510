// The extension module: its binders, and its exceptions.
#include "bindings.h"

namespace tensel::python {

void bind_waiting();
void bind_devices(nb::module_& m);
void bind_layouts(nb::module_& m);
void bind_tensor(nb::module_& m);
void bind_creation(nb::module_& m);
void bind_exchange(nb::module_& m);
void bind_printing();
void bind_ranges(nb::module_& m);
void bind_views(nb::module_& m);
void bind_manipulation(nb::module_& m);
void bind_indexing(nb::module_& m);
void bind_einsum(nb::module_& m);
void bind_methods(nb::module_& m);
void bind_elementwise(nb::module_& m);
void bind_scans(nb::module_& m);
void bind_reductions(nb::module_& m);
void bind_sort(nb::module_& m);
void bind_random(nb::module_& m);
void bind_image(nb::module_& m);
void bind_nn(nb::module_& m);
void bind_io(nb::module_& m);
void bind_compile(nb::module_& m);
void bind_inspect(nb::module_& m);
void bind_spirv_module(nb::module_& m);
void bind_kernel(nb::module_& m);
void bind_model(nb::module_& m);
void bind_web(nb::module_& m);
void bind_command(nb::module_& m);

namespace {

/// A message may quote a file's name, which need not be UTF-8.
void set_error(PyObject* type, const Error& error) {
  const nb::object message = nb::steal(PyUnicode_DecodeFSDefault(error.what()));
  if (message.is_valid()) PyErr_SetObject(type, message.ptr());
}

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const ValueError& error) {
    set_error(PyExc_ValueError, error);
  } catch (const TypeError& error) {
    set_error(PyExc_TypeError, error);
  } catch (const IndexError& error) {
    set_error(PyExc_IndexError, error);
  } catch (const MemoryError& error) {
    set_error(PyExc_MemoryError, error);
  } catch (const OSError& error) {
    set_error(PyExc_OSError, error);
  }
}

}  // namespace
}  // namespace tensel::python

NB_MODULE(_core, m) {
  using namespace tensel::python;
  bind_waiting();
  nb::register_exception_translator(translate);
  nb::exception<tensel::DeviceError>(m, "DeviceError", PyExc_RuntimeError).doc() =
      "There is no usable driver, or the driver failed.";
  nb::module_ image = m.def_submodule("image", "Operations on images.");
  nb::module_ nn = m.def_submodule("nn", "Layers of neural networks.");

  // A class comes before the functions whose signatures name it.
  bind_devices(m);
  bind_layouts(m);
  bind_tensor(m);
  bind_creation(m);
  bind_exchange(m);
  bind_printing();
  bind_ranges(m);
  bind_views(m);
  bind_manipulation(m);
  bind_indexing(m);
  bind_einsum(m);
  bind_elementwise(m);
  bind_scans(m);
  bind_reductions(m);
  bind_sort(m);
  bind_random(m);
  bind_image(image);
  bind_nn(nn);
  bind_io(m);
  bind_compile(m);
  bind_inspect(m);
  bind_spirv_module(m);
  bind_kernel(m);
  bind_model(m);
  bind_web(m);
  bind_command(m);
  // Last, as these pass on to the functions.
  bind_methods(m);
}
