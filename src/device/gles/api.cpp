// Loading EGL, and its displays and contexts.
#include "device/gles/api.h"

#include <dlfcn.h>

#include <array>
#include <string_view>

#include "core/fail.h"

namespace tensel::device::gles {
namespace {

struct Egl {
  PFNEGLCHOOSECONFIGPROC choose_config = Function("eglChooseConfig");
  PFNEGLCREATECONTEXTPROC create_context = Function("eglCreateContext");
  PFNEGLDESTROYCONTEXTPROC destroy_context = Function("eglDestroyContext");
  PFNEGLBINDAPIPROC bind_api = Function("eglBindAPI");
  PFNEGLQUERYAPIPROC query_api = Function("eglQueryAPI");
  PFNEGLGETCURRENTCONTEXTPROC current_context = Function("eglGetCurrentContext");
  PFNEGLGETCURRENTDISPLAYPROC current_display = Function("eglGetCurrentDisplay");
  PFNEGLGETCURRENTSURFACEPROC current_surface = Function("eglGetCurrentSurface");
  PFNEGLGETERRORPROC get_error = Function("eglGetError");
  PFNEGLGETPLATFORMDISPLAYEXTPROC platform_display = Function("eglGetPlatformDisplayEXT");
  PFNEGLINITIALIZEPROC initialize = Function("eglInitialize");
  PFNEGLMAKECURRENTPROC make_current = Function("eglMakeCurrent");
  PFNEGLQUERYSTRINGPROC query_string = Function("eglQueryString");
  PFNEGLQUERYDEVICESEXTPROC query_devices = Function("eglQueryDevicesEXT");
  PFNEGLQUERYDEVICESTRINGEXTPROC device_string = Function("eglQueryDeviceStringEXT");
};

const Egl& egl() {
  static const Egl functions;
  return functions;
}

PFNEGLGETPROCADDRESSPROC load_library() {
  void* library = dlopen("libEGL.so.1", RTLD_NOW | RTLD_LOCAL);
  return reinterpret_cast<PFNEGLGETPROCADDRESSPROC>(library != nullptr ? dlsym(library, "eglGetProcAddress")
                                                                       : nullptr);
}

}  // namespace

Function::Function(const char* name) {
  static const PFNEGLGETPROCADDRESSPROC find = load_library();
  if (find != nullptr) address = find(name);
}

Gl& gl() {
  static Gl functions;
  return functions;
}

void GlContext::check(const char* action) const {
  // A driver may have a flag for each kind of error, and one that stayed set would fail a later call.
  GLenum error = GL_NO_ERROR;
  for (GLenum next = gl().get_error(); next != GL_NO_ERROR; next = gl().get_error()) {
    if (next == GL_CONTEXT_LOST_KHR)
      opening_->lose(fmt::format("OpenGL ES reported a reset while {}", action));
    if (error != GL_OUT_OF_MEMORY) error = next;
  }
  if (error == GL_OUT_OF_MEMORY)
    fail<MemoryError>("OpenGL ES ran out of memory while {}; free some tensors or work in parts", action);
  if (error != GL_NO_ERROR) fail<DeviceError>("OpenGL ES failed with error {:#x} while {}", error, action);
}

std::vector<EGLDisplay> open_displays(bool software) {
  EGLint count = 0;
  if (egl().query_devices == nullptr || egl().query_devices(0, nullptr, &count) == EGL_FALSE || count == 0)
    return {};
  std::vector<EGLDeviceEXT> devices(count);
  egl().query_devices(count, devices.data(), &count);
  devices.resize(count);
  std::vector<EGLDisplay> displays;
  for (EGLDeviceEXT device : devices) {
    const char* extensions = egl().device_string(device, EGL_EXTENSIONS);
    const std::string_view listed = extensions != nullptr ? extensions : "";
    if (listed.contains("EGL_MESA_device_software") != software) continue;
    // Never terminated: a device has one display, which the rest of the process may be using too.
    EGLDisplay display = egl().platform_display(EGL_PLATFORM_DEVICE_EXT, device, nullptr);
    if (display != EGL_NO_DISPLAY && egl().initialize(display, nullptr, nullptr) == EGL_TRUE)
      displays.push_back(display);
  }
  return displays;
}

GlContext::GlContext(EGLDisplay display) : display_(display) {
  constexpr std::array<EGLint, 5> wanted{EGL_SURFACE_TYPE, 0, EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT,
                                         EGL_NONE};
  // Without the notice, a reset would leave textures undefined and say nothing.
  const char* extensions = egl().query_string(display, EGL_EXTENSIONS);
  const bool tells =
      extensions != nullptr && std::string_view(extensions).contains("EGL_EXT_create_context_robustness");
  const std::array<EGLint, 5> attributes{
      EGL_CONTEXT_CLIENT_VERSION, 3, tells ? EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT : EGL_NONE,
      EGL_LOSE_CONTEXT_ON_RESET_EXT, EGL_NONE};
  EGLConfig config = nullptr;
  EGLint count = 0;
  if (egl().choose_config(display, wanted.data(), &config, 1, &count) == EGL_FALSE || count == 0) return;
  const EGLenum api = egl().query_api();
  egl().bind_api(EGL_OPENGL_ES_API);
  context_ = egl().create_context(display, config, EGL_NO_CONTEXT, attributes.data());
  egl().bind_api(api);
}

GlContext::~GlContext() {
  if (exists()) egl().destroy_context(display_, context_);
}

GlContext::Current::Current(const GlContext& context)
    : own_(context),
      display_(egl().current_display()),
      draw_(egl().current_surface(EGL_DRAW)),
      read_(egl().current_surface(EGL_READ)),
      context_(egl().current_context()) {
  if (!own_.exists()) throw DeviceError("EGL could not make an OpenGL ES 3.0 context");
  if (context_ == own_.context_) return;
  if (egl().make_current(own_.display_, EGL_NO_SURFACE, EGL_NO_SURFACE, own_.context_) == EGL_TRUE) return;
  const EGLint error = egl().get_error();
  if (error == EGL_CONTEXT_LOST) own_.opening_->lose("EGL reported so");
  fail<DeviceError>("EGL failed with error {:#x} while making its context current", error);
}

GlContext::Current::~Current() {
  if (context_ == own_.context_) return;
  egl().make_current(context_ != EGL_NO_CONTEXT ? display_ : own_.display_, draw_, read_, context_);
}

}  // namespace tensel::device::gles
