// Runs commands as draws into textures.
#include "device/gles/backend.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <limits>
#include <list>
#include <map>
#include <mutex>
#include <utility>

#include "core/fail.h"
#include "device/fork.h"
#include "device/gles/api.h"
#include "device/gles/timer.h"
#include "device/wait.h"
#include "emit/glsl/emit.h"
#include "emit/text.h"

namespace tensel::device::gles {
namespace {

constexpr i64 texel_bytes = 16;
// Rows of this many texels waste at most 64 KiB of a buffer, and reach its limit within common heights.
constexpr i64 widest_row = 4096;
constexpr i64 most_buffer_bytes = i64{1} << 30;
constexpr i64 most_spare_bytes = i64{1} << 28;
// What OpenGL ES 3.0 promises.
constexpr int most_outputs = 4;

/// The rows that hold some texels. A single row is cut to a power of two, so that sizes can share textures.
struct Area {
  Area(i64 texels, i64 row)
      : width(static_cast<GLsizei>(std::min(ceil_pow2(texels), row))),
        height(static_cast<GLsizei>(ceil_div(texels, row))) {}
  [[nodiscard]] i64 bytes() const { return texel_bytes * width * height; }

  GLsizei width;
  GLsizei height;
};

/// Buffers and pipelines are dropped on any thread, with no context, so their names wait here. Each brings
/// its own entry, since a destructor must not run out of memory.
struct Dropped {
  std::mutex mutex;
  /// By the bytes of their areas.
  std::multimap<i64, GLuint> textures;
  i64 spare_bytes = 0;
  i64 bytes_in_use = 0;
  std::list<GLuint> programs;
};

class Texture final : public Buffer {
 public:
  Texture(std::shared_ptr<Dropped> dropped, GLuint name, Area area)
      : name(name), area(area), entry_{{area.bytes(), name}}, dropped_(std::move(dropped)) {
    const std::scoped_lock lock(dropped_->mutex);
    dropped_->bytes_in_use += area.bytes();
  }
  Texture(const Texture&) = delete;
  Texture& operator=(const Texture&) = delete;
  ~Texture() override {
    if (is_forked()) return;
    const std::scoped_lock lock(dropped_->mutex);
    dropped_->textures.merge(entry_);
    dropped_->spare_bytes += area.bytes();
    dropped_->bytes_in_use -= area.bytes();
  }

  static const Texture& of(const Buffer& buffer) { return static_cast<const Texture&>(buffer); }

  const GLuint name;
  const Area area;

 private:
  std::multimap<i64, GLuint> entry_;
  std::shared_ptr<Dropped> dropped_;
};

/// Linked at its first draw, because kernels are compiled on threads that cannot have the context.
class Program final : public Pipeline {
 public:
  Program(std::shared_ptr<Dropped> dropped, const ir::ValidKernel& kernel, const Target& target)
      : source_(glsl::emit(kernel, target)),
        samplers_(text::buffer_names(*kernel)),
        dropped_(std::move(dropped)) {
    for (int i = 0; i < length(samplers_); ++i) {
      if (kernel->buffers[i].written) samplers_[i].clear();
    }
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() override {
    if (is_forked()) return;
    const std::scoped_lock lock(dropped_->mutex);
    entry_.front() = name_;
    dropped_->programs.splice(dropped_->programs.end(), entry_);
  }

  /// A buffer that it only reads goes on the texture unit of its number.
  [[nodiscard]] bool writes(int buffer) const { return samplers_[buffer].empty(); }

  void use(const GlContext& context, std::vector<u32> parameters) const {
    if (!is_linked_) link(context);
    gl().use_program(name_);
    parameters.resize(round_up(length(parameters), 4));
    if (!parameters.empty()) gl().uniform_words(parameters_, length(parameters) / 4, parameters.data());
  }

 private:
  void link(const GlContext& context) const {
    // What an earlier attempt left.
    gl().delete_program(name_);
    const GLuint program = name_ = gl().create_program();
    std::array<char, 2048> shader_log{};
    for (const GLenum stage : {GL_VERTEX_SHADER, GL_FRAGMENT_SHADER}) {
      const GLuint shader = gl().create_shader(stage);
      const char* text = stage == GL_VERTEX_SHADER ? glsl::vertex_shader : source_.c_str();
      gl().shader_source(shader, 1, &text, nullptr);
      gl().compile_shader(shader);
      gl().get_shader_log(shader, length(shader_log), nullptr, shader_log.data());
      gl().attach_shader(program, shader);
      gl().delete_shader(shader);
    }
    gl().link_program(program);
    GLint linked = GL_FALSE;
    gl().get_program(program, GL_LINK_STATUS, &linked);
    context.check("compiling a kernel");
    if (linked == GL_FALSE) {
      std::array<char, 2048> log{};
      gl().get_program_log(program, length(log), nullptr, log.data());
      fail<DeviceError>("the OpenGL ES driver refused a kernel: {}{}", shader_log.data(), log.data());
    }
    parameters_ = gl().get_uniform_location(program, "parameters");
    gl().use_program(program);
    for (int i = 0; i < length(samplers_); ++i) {
      if (!writes(i)) gl().uniform_int(gl().get_uniform_location(program, samplers_[i].c_str()), i);
    }
    context.check("compiling a kernel");
    is_linked_ = true;
  }

  std::string source_;
  std::vector<std::string> samplers_;
  std::list<GLuint> entry_{0};
  std::shared_ptr<Dropped> dropped_;
  mutable GLuint name_ = 0;
  mutable bool is_linked_ = false;
  mutable GLint parameters_ = -1;
};

struct Piece {
  GLint x = 0;
  GLint y = 0;
  GLsizei width = 0;
  GLsizei height = 0;
  std::size_t offset = 0;
  /// It is one texel, and the bytes end within it.
  bool partial = false;
};

/// A texture's first bytes as rectangles: whole rows, whole texels, and the rest.
std::vector<Piece> pieces_of(const Texture& texture, std::size_t bytes) {
  const std::size_t texels = bytes / texel_bytes;
  const auto rows = static_cast<GLsizei>(texels / texture.area.width);
  const auto rest = static_cast<GLsizei>(texels % texture.area.width);
  std::vector<Piece> pieces;
  if (rows > 0) pieces.push_back({0, 0, texture.area.width, rows, 0});
  if (rest > 0) pieces.push_back({0, rows, rest, 1, (texels - rest) * texel_bytes});
  if (bytes % texel_bytes != 0) pieces.push_back({rest, rows, 1, 1, texels * texel_bytes, true});
  return pieces;
}

class GlesBackend final : public Backend {
 public:
  GlesBackend(EGLDisplay display, const Target& target, bool is_software)
      : context_(display), target_(target), is_software_(is_software) {
    opening = context_.opening();
    const GlContext::Current current(context_);
    GLuint framebuffer = 0;
    gl().gen_framebuffers(1, &framebuffer);
    gl().bind_framebuffer(GL_FRAMEBUFFER, framebuffer);
    context_.check("opening the device");
  }

  BufferPtr allocate(i64 bytes) override {
    const Area area(ceil_div(std::max<i64>(bytes, 1), texel_bytes), target_.texture_width);
    GLuint name = take_spare(area);
    if (name == 0) {
      const GlContext::Current current(context_);
      delete_dropped(most_spare_bytes);
      name = with_room([&] { return make_texture(area); });
    }
    BufferPtr texture = std::make_shared<Texture>(dropped_, name, area);
    texture->opening = opening;
    return texture;
  }

  void trim() override {
    const GlContext::Current current(context_);
    delete_dropped(0);
  }

  [[nodiscard]] i64 bytes_in_use() const override {
    const std::scoped_lock lock(dropped_->mutex);
    return dropped_->bytes_in_use;
  }

  void upload(const Buffer& buffer, std::span<const std::byte> bytes) override {
    const GlContext::Current current(context_);
    with_room([&] {
      gl().bind_texture(GL_TEXTURE_2D, Texture::of(buffer).name);
      std::array<std::byte, texel_bytes> last{};
      for (const auto& [x, y, width, height, offset, partial] :
           pieces_of(Texture::of(buffer), bytes.size())) {
        if (partial) std::ranges::copy(bytes.subspan(offset), last.begin());
        gl().tex_sub_image(GL_TEXTURE_2D, 0, x, y, width, height, GL_RGBA_INTEGER, GL_UNSIGNED_INT,
                           partial ? last.data() : &bytes[offset]);
      }
      context_.check("uploading");
    });
  }

  void download(const Buffer& buffer, std::span<std::byte> bytes) override {
    const GlContext::Current current(context_);
    wait_for_all_but(0);
    with_room([&] {
      attach({Texture::of(buffer).name});
      std::array<std::byte, texel_bytes> last{};
      for (const auto& [x, y, width, height, offset, partial] :
           pieces_of(Texture::of(buffer), bytes.size())) {
        gl().read_pixels(x, y, width, height, GL_RGBA_INTEGER, GL_UNSIGNED_INT,
                         partial ? last.data() : &bytes[offset]);
        if (partial) std::copy_n(last.begin(), bytes.size() - offset, &bytes[offset]);
      }
      context_.check("downloading");
    });
  }

  BufferPtr copy(const Buffer& buffer) override {
    const GlContext::Current current(context_);
    const Texture& from = Texture::of(buffer);
    BufferPtr copy = allocate(from.area.bytes());
    attach({from.name});
    gl().bind_texture(GL_TEXTURE_2D, Texture::of(*copy).name);
    gl().copy_tex_sub_image(GL_TEXTURE_2D, 0, 0, 0, 0, 0, from.area.width, from.area.height);
    context_.check("copying");
    return copy;
  }

  PipelinePtr compile(const ir::ValidKernel& kernel, bool /*in_parts*/) override {
    check_parameters(*kernel, target_.push_constant_bytes);
    auto program = std::make_shared<Program>(dropped_, kernel, target_);
    program->opening = opening;
    return program;
  }

  void run(std::span<const Command> commands, bool /*repeats*/) override {
    const GlContext::Current current(context_);
    for (const Command& command : commands) {
      draw(command);
      effort_ += command.effort;
      if (effort_ >= 1) submit();
    }
    delete_dropped(std::numeric_limits<i64>::max());
    context_.check("running a kernel");
  }

  PipelinePtr load(const ForeignShader& /*shader*/) override { refuse_module(); }
  void dispatch(const ForeignCommand& /*command*/) override { refuse_module(); }

  void synchronize() override {
    const GlContext::Current current(context_);
    wait_for_all_but(0);
    gl().finish();
    check_accepted_work();
  }
  void ping() override { synchronize(); }

  /// By the host's clock without a sound timer, and on a software driver, which draws on the host.
  double time(const std::function<void()>& work) override {
    const GlContext::Current current(context_);
    synchronize();
    std::optional<Timer> timer;
    if (!is_software_ && Timer::is_available()) timer.emplace();
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::optional<double> measured = timer ? timer->stop() : std::nullopt;
    synchronize();
    return measured.value_or(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }

 private:
  [[noreturn]] static void refuse_module() {
    throw DeviceError("a SPIR-V module cannot run on OpenGL ES; use a Vulkan device");
  }

  /// A lack of memory that shows only now has spoilt tensors that count as computed.
  void check_accepted_work() {
    try {
      context_.check("waiting");
    } catch (const MemoryError&) {
      opening->lose("OpenGL ES ran out of memory for work that it had accepted");
    }
  }

  /// Only long work gets a fence. What follows the last one is short enough to wait for blindly.
  void submit() {
    GLsync fence = gl().fence_sync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    if (fence != nullptr) fences_.push_back(fence);
    context_.check("running a kernel");
    effort_ = 0;
    gl().flush();
    check_accepted_work();
    wait_for_all_but(static_cast<std::size_t>(most_queued_effort));
  }

  void wait_for_all_but(std::size_t submissions) {
    for (; fences_.size() > submissions; fences_.pop_front()) {
      wait_until(
          [&] { return gl().client_wait_sync(fences_.front(), 0, wait_step.count()) != GL_TIMEOUT_EXPIRED; });
      check_accepted_work();
      gl().delete_sync(fences_.front());
    }
  }

  GLuint take_spare(Area area) {
    const std::scoped_lock lock(dropped_->mutex);
    const auto spare = dropped_->textures.extract(area.bytes());
    if (spare.empty()) return 0;
    dropped_->spare_bytes -= spare.key();
    return spare.mapped();
  }

  /// Keeps up to `kept_bytes` of the smallest textures.
  void delete_dropped(i64 kept_bytes) {
    const std::scoped_lock lock(dropped_->mutex);
    for (const GLuint program : std::exchange(dropped_->programs, {})) gl().delete_program(program);
    while (dropped_->spare_bytes > kept_bytes) {
      const auto largest = dropped_->textures.extract(std::prev(dropped_->textures.end()));
      gl().delete_textures(1, &largest.mapped());
      dropped_->spare_bytes -= largest.key();
    }
  }

  [[nodiscard]] GLuint make_texture(Area area) const {
    GLuint name = 0;
    gl().gen_textures(1, &name);
    gl().bind_texture(GL_TEXTURE_2D, name);
    // An integer texture with any other filter reads as zeros.
    gl().tex_parameter(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    gl().tex_parameter(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    gl().tex_storage(GL_TEXTURE_2D, 1, GL_RGBA32UI, area.width, area.height);
    try {
      context_.check("allocating");
    } catch (const Error&) {
      gl().delete_textures(1, &name);
      throw;
    }
    return name;
  }

  /// 0 attaches nothing.
  static void attach(const std::array<GLuint, most_outputs>& textures) {
    std::array<GLenum, most_outputs> drawn{};
    for (int i = 0; i < most_outputs; ++i) {
      gl().framebuffer_texture(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0 + i, GL_TEXTURE_2D, textures.at(i), 0);
      drawn.at(i) = textures.at(i) != 0 ? GL_COLOR_ATTACHMENT0 + i : GL_NONE;
    }
    gl().draw_buffers(most_outputs, drawn.data());
  }

  void draw(const Command& command) const {
    for (const Buffer* buffer : command.cleared) {
      attach({Texture::of(*buffer).name});
      gl().clear_buffer(GL_COLOR, 0, std::array<GLuint, 4>{}.data());
    }
    const auto& program = static_cast<const Program&>(*command.pipeline);
    program.use(context_, command.parameters);
    std::array<GLuint, most_outputs> outputs{};
    for (int i = 0, written = 0; i < length(command.buffers); ++i) {
      const GLuint name = Texture::of(*command.buffers[i]).name;
      if (program.writes(i)) outputs.at(written++) = name;
      gl().active_texture(GL_TEXTURE0 + i);
      gl().bind_texture(GL_TEXTURE_2D, program.writes(i) ? 0 : name);
    }
    attach(outputs);
    const Area area(command.groups[0], target_.texture_width);
    gl().viewport(0, static_cast<GLint>(command.first[0] / target_.texture_width), area.width, area.height);
    gl().draw_arrays(GL_TRIANGLES, 0, 3);
  }

  GlContext context_;
  Target target_;
  bool is_software_;
  /// Of the draws since the last fence.
  double effort_ = 0;
  std::deque<GLsync> fences_;
  std::shared_ptr<Dropped> dropped_ = std::make_shared<Dropped>();
};

i64 limit(GLenum name) {
  // The viewport's limit is two numbers.
  std::array<GLint, 2> values{INT32_MAX, INT32_MAX};
  gl().get_integer(name, values.data());
  return std::min(values[0], values[1]);
}

/// Needs the display's context to be current.
Adapter describe(EGLDisplay display) {
  const std::string name = reinterpret_cast<const char*>(gl().get_string(GL_RENDERER));
  const bool is_llvmpipe = name.starts_with("llvmpipe");
  const i64 side = std::min(limit(GL_MAX_TEXTURE_SIZE), limit(GL_MAX_VIEWPORT_DIMS));
  Target target;
  target.texture_width = floor_pow2(std::min(side, widest_row));
  target.max_groups = largest_index;
  target.max_bindings = limit(GL_MAX_TEXTURE_IMAGE_UNITS);
  target.max_binding_bytes = std::min(target.texture_width * side * texel_bytes, most_buffer_bytes);
  target.push_constant_bytes = limit(GL_MAX_FRAGMENT_UNIFORM_VECTORS) * texel_bytes;
  target.loop_budget = is_llvmpipe ? mesa_loop_budget : 0;
  const bool is_software = is_llvmpipe || name.starts_with("softpipe");
  const auto open = [display, is_software](const Target& chosen) {
    return std::make_unique<GlesBackend>(display, chosen, is_software);
  };
  return {"gles", name, is_software, target, open};
}

}  // namespace

std::vector<Adapter> find_adapters(bool software) {
  std::vector<Adapter> adapters;
  for (EGLDisplay display : open_displays(software)) {
    const GlContext context(display);
    if (!context.exists()) continue;
    try {
      const GlContext::Current current(context);
      Adapter adapter = describe(display);
      // Mesa draws in software on a GPU that it has no driver for, and that is listed once already.
      if (adapter.is_software && !software) continue;
      adapter.is_software = software;
      adapters.push_back(std::move(adapter));
    } catch (const DeviceError&) {
      // A context that needs a surface is of no use here.
      continue;
    }
  }
  return adapters;
}

}  // namespace tensel::device::gles
