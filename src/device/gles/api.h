// EGL and OpenGL ES 3.0, loaded at run time so that a machine without them still works.
#pragma once

#define EGL_NO_X11
#define EGL_EGL_PROTOTYPES 0
#define GL_GLES_PROTOTYPES 0
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>
// After the header whose types it uses.
#include <GLES2/gl2ext.h>

#include <vector>

#include "device/backend.h"

namespace tensel::device::gles {

/// Converts to a pointer to any function.
struct Function {
  explicit Function(const char* name);
  template <class Pointer>
  operator Pointer() const {  // NOLINT(google-explicit-constructor): the member that it fills names the type
    return reinterpret_cast<Pointer>(address);
  }
  void (*address)() = nullptr;
};

struct Gl {
  PFNGLACTIVETEXTUREPROC active_texture = Function("glActiveTexture");
  PFNGLATTACHSHADERPROC attach_shader = Function("glAttachShader");
  PFNGLBEGINQUERYPROC begin_query = Function("glBeginQuery");
  PFNGLBINDFRAMEBUFFERPROC bind_framebuffer = Function("glBindFramebuffer");
  PFNGLBINDTEXTUREPROC bind_texture = Function("glBindTexture");
  PFNGLCLEARBUFFERUIVPROC clear_buffer = Function("glClearBufferuiv");
  PFNGLCLIENTWAITSYNCPROC client_wait_sync = Function("glClientWaitSync");
  PFNGLCOMPILESHADERPROC compile_shader = Function("glCompileShader");
  PFNGLCOPYTEXSUBIMAGE2DPROC copy_tex_sub_image = Function("glCopyTexSubImage2D");
  PFNGLCREATEPROGRAMPROC create_program = Function("glCreateProgram");
  PFNGLCREATESHADERPROC create_shader = Function("glCreateShader");
  PFNGLDELETEPROGRAMPROC delete_program = Function("glDeleteProgram");
  PFNGLDELETEQUERIESPROC delete_queries = Function("glDeleteQueries");
  PFNGLDELETESHADERPROC delete_shader = Function("glDeleteShader");
  PFNGLDELETESYNCPROC delete_sync = Function("glDeleteSync");
  PFNGLDELETETEXTURESPROC delete_textures = Function("glDeleteTextures");
  PFNGLDRAWARRAYSPROC draw_arrays = Function("glDrawArrays");
  PFNGLDRAWBUFFERSPROC draw_buffers = Function("glDrawBuffers");
  PFNGLENDQUERYPROC end_query = Function("glEndQuery");
  PFNGLFENCESYNCPROC fence_sync = Function("glFenceSync");
  PFNGLFINISHPROC finish = Function("glFinish");
  PFNGLFLUSHPROC flush = Function("glFlush");
  PFNGLFRAMEBUFFERTEXTURE2DPROC framebuffer_texture = Function("glFramebufferTexture2D");
  PFNGLGENFRAMEBUFFERSPROC gen_framebuffers = Function("glGenFramebuffers");
  PFNGLGENQUERIESPROC gen_queries = Function("glGenQueries");
  PFNGLGENTEXTURESPROC gen_textures = Function("glGenTextures");
  PFNGLGETERRORPROC get_error = Function("glGetError");
  PFNGLGETINTEGERVPROC get_integer = Function("glGetIntegerv");
  PFNGLGETPROGRAMINFOLOGPROC get_program_log = Function("glGetProgramInfoLog");
  PFNGLGETPROGRAMIVPROC get_program = Function("glGetProgramiv");
  PFNGLGETQUERYIVPROC get_query_target = Function("glGetQueryiv");
  PFNGLGETQUERYOBJECTUI64VEXTPROC get_query = Function("glGetQueryObjectui64vEXT");
  PFNGLGETSHADERINFOLOGPROC get_shader_log = Function("glGetShaderInfoLog");
  PFNGLGETSTRINGPROC get_string = Function("glGetString");
  PFNGLGETUNIFORMLOCATIONPROC get_uniform_location = Function("glGetUniformLocation");
  PFNGLLINKPROGRAMPROC link_program = Function("glLinkProgram");
  PFNGLREADPIXELSPROC read_pixels = Function("glReadPixels");
  PFNGLSHADERSOURCEPROC shader_source = Function("glShaderSource");
  PFNGLTEXPARAMETERIPROC tex_parameter = Function("glTexParameteri");
  PFNGLTEXSTORAGE2DPROC tex_storage = Function("glTexStorage2D");
  PFNGLTEXSUBIMAGE2DPROC tex_sub_image = Function("glTexSubImage2D");
  PFNGLUNIFORM1IPROC uniform_int = Function("glUniform1i");
  PFNGLUNIFORM4UIVPROC uniform_words = Function("glUniform4uiv");
  PFNGLUSEPROGRAMPROC use_program = Function("glUseProgram");
  PFNGLVIEWPORTPROC viewport = Function("glViewport");
};

Gl& gl();

/// The displays, with no window system, of the devices that EGL calls software, or of the others. Loads the
/// drivers of those alone.
std::vector<EGLDisplay> open_displays(bool software);

class GlContext {
 public:
  explicit GlContext(EGLDisplay display);
  GlContext(const GlContext&) = delete;
  GlContext& operator=(const GlContext&) = delete;
  ~GlContext();

  /// False if the device lacks OpenGL ES 3.0.
  [[nodiscard]] bool exists() const { return context_ != EGL_NO_CONTEXT; }
  [[nodiscard]] const std::shared_ptr<Opening>& opening() const { return opening_; }
  /// Throws MemoryError or DeviceError if a call has failed since the last check, and notes a loss.
  void check(const char* action) const;

  /// Makes the context this thread's for a scope, and then puts back what the thread had. So any thread can
  /// take the next turn, and a program's own OpenGL is not disturbed.
  class Current {
   public:
    explicit Current(const GlContext& context);
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current();

   private:
    const GlContext& own_;
    EGLDisplay display_;
    EGLSurface draw_;
    EGLSurface read_;
    EGLContext context_;
  };

 private:
  EGLDisplay display_;
  EGLContext context_ = EGL_NO_CONTEXT;
  std::shared_ptr<Opening> opening_ = std::make_shared<Opening>();
};

}  // namespace tensel::device::gles
