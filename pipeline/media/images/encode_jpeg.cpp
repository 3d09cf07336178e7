#include <array>
#include <csetjmp>
#include <cstdio>
#include <string>

// It needs <cstdio> first.
#include <jpeglib.h>

#include "pipeline/core/error.h"
#include "pipeline/media/images/encode_image.h"
#include "pipeline/media/images/jpeg_scan.h"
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
    start(image, quality);
    const bool has_full_resolution = image.channels == 1 || quality >= kFullChromaQuality;
    if (has_full_resolution && jpeg_scan::is_faster_than_libjpeg()) {
      write_headers();
      append_scan(image);
    } else {
      write_all(image);
    }
    return std::move(file_);
  }

 private:
  static JpegEncoder& of(auto* codec) { return *static_cast<JpegEncoder*>(codec->client_data); }

  // The jump passes over the next three, so they may hold nothing with a destructor.

  void start(const PixelRows& image, int quality) {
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
  }

  /// The frame's and the scan's headers wait for the first call with rows.
  void write_headers() {
    jpeg_write_scanlines(&codec_, nullptr, 0);
    keep_written();
  }

  void write_all(const PixelRows& image) {
    for (int y = 0; y < image.size.height; ++y) {
      auto* row = const_cast<JSAMPROW>(image.row(y));
      jpeg_write_scanlines(&codec_, &row, 1);
    }
    jpeg_finish_compress(&codec_);
    keep_written();
  }

  void append_scan(const PixelRows& image) {
    const auto codes_in = [](const JHUFF_TBL* table) {
      return jpeg_scan::CodeList{std::span(table->bits).subspan(1), table->huffval};
    };
    std::vector<jpeg_scan::ComponentTables> tables;
    for (const jpeg_component_info& component : std::span(codec_.comp_info, codec_.num_components)) {
      tables.push_back({codec_.quant_tbl_ptrs[component.quant_tbl_no]->quantval,
                        codes_in(codec_.dc_huff_tbl_ptrs[component.dc_tbl_no]),
                        codes_in(codec_.ac_huff_tbl_ptrs[component.ac_tbl_no])});
    }
    file_.reserve(image.size.area() / 2);
    jpeg_scan::append(image, tables, file_);
    file_.insert(file_.end(), {std::byte{0xFF}, std::byte{JPEG_EOI}});
  }

  void keep_written() { keep(chunk_.size() - destination_.free_in_buffer); }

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
  std::array<std::byte, std::size_t{16} << 10> chunk_{};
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
