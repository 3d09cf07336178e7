#include <array>
#include <csetjmp>
#include <cstdio>
#include <string>

// It needs <cstdio> first.
#include <jpeglib.h>

#include "pipeline/core/error.h"
#include "pipeline/media/images/encode_image.h"
#include "pipeline/media/images/tone_map.h"

namespace skysift {
namespace {

constexpr int kFullChromaQuality = 90;

/// libjpeg's own handler of errors ends the process, and one that replaces it must not return.
class JpegEncoder {
 public:
  JpegEncoder() = default;
  ~JpegEncoder() { jpeg_destroy_compress(&codec_); }
  JpegEncoder(const JpegEncoder&) = delete;
  JpegEncoder& operator=(const JpegEncoder&) = delete;

  std::vector<std::byte> encode(const PixelRows& image, int quality) {
    codec_.client_data = this;
    codec_.err = jpeg_std_error(&errors_);
    errors_.error_exit = [](j_common_ptr codec) { std::longjmp(of(codec).on_error_, 1); };
    if (setjmp(on_error_) != 0) {
      std::array<char, JMSG_LENGTH_MAX> cause{};
      errors_.format_message(reinterpret_cast<j_common_ptr>(&codec_), cause.data());
      throw Error(std::string("cannot encode the image: ") + cause.data());
    }
    compress(image, quality);
    keep(chunk_.size() - destination_.free_in_buffer);
    return std::move(file_);
  }

 private:
  static JpegEncoder& of(auto* codec) { return *static_cast<JpegEncoder*>(codec->client_data); }

  /// The jump passes over it, so it may hold nothing with a destructor.
  void compress(const PixelRows& image, int quality) {
    jpeg_create_compress(&codec_);
    destination_.init_destination = [](j_compress_ptr codec) { of(codec).keep(0); };
    destination_.empty_output_buffer = [](j_compress_ptr codec) -> boolean {
      of(codec).keep(of(codec).chunk_.size());
      return TRUE;
    };
    destination_.term_destination = [](j_compress_ptr /*codec*/) {};
    codec_.dest = &destination_;
    codec_.image_width = image.size.width;
    codec_.image_height = image.size.height;
    codec_.input_components = image.channels;
    codec_.in_color_space = image.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&codec_);
    jpeg_set_quality(&codec_, quality, /*force_baseline=*/TRUE);
    if (quality >= kFullChromaQuality) {
      codec_.comp_info[0].h_samp_factor = codec_.comp_info[0].v_samp_factor = 1;
    }
    jpeg_start_compress(&codec_, TRUE);
    for (int y = 0; y < image.size.height; ++y) {
      auto* row = const_cast<JSAMPROW>(image.row(y));
      jpeg_write_scanlines(&codec_, &row, 1);
    }
    jpeg_finish_compress(&codec_);
  }

  /// Moves the chunk's first bytes to the file, and offers the chunk again.
  void keep(std::size_t bytes) {
    file_.insert(file_.end(), chunk_.data(), chunk_.data() + bytes);
    destination_.next_output_byte = reinterpret_cast<JOCTET*>(chunk_.data());
    destination_.free_in_buffer = chunk_.size();
  }

  jpeg_compress_struct codec_{};
  jpeg_error_mgr errors_{};
  jpeg_destination_mgr destination_{};
  std::jmp_buf on_error_{};
  std::array<std::byte, std::size_t{64} << 10> chunk_{};
  std::vector<std::byte> file_;
};

}  // namespace

std::vector<std::byte> encode_jpeg(const PixelRows& image, int quality, const ColorTags& color) {
  if (is_beyond_srgb(color)) {
    return JpegEncoder().encode({image.size, image.channels, tone_map(image, color)}, quality);
  }
  return JpegEncoder().encode(image, quality);
}

}  // namespace skysift
