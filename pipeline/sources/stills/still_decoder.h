#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "pipeline/core/telemetry.h"
#include "pipeline/sources/jpeg/decode.h"
#include "pipeline/sources/picture_store.h"
#include "pipeline/sources/stills/decode_png.h"

namespace skysift {

struct Still {
  Picture picture;
  std::shared_ptr<const Telemetry> telemetry;  ///< Null if the file has none.
  std::size_t working_bytes = 0;               ///< About what decoding it took of the host's memory.
};

/// Keeps its buffers and tables from one file to the next. One thread uses it at a time.
class StillDecoder {
 public:
  explicit StillDecoder(const PictureStore& store);

  /// Throws Error, with the cause alone, unless the file holds a whole picture.
  Still decode(const std::filesystem::path& path);

 private:
  /// With a GPU, what the CPU decodes passes through here.
  struct Uploader;

  std::span<const std::uint8_t> read_file(const std::filesystem::path& path);
  Picture decode_baseline(const jpeg::Baseline& baseline);
  Picture decode_other(std::span<const std::uint8_t> file);
  PictureStore host_store();
  Picture to_device(Picture picture);

  PictureStore store_;
  std::vector<std::uint8_t> file_;
  jpeg::CpuDecoder jpeg_decoder_;
  png::Decoder png_decoder_;
  std::shared_ptr<Uploader> uploader_;
};

}  // namespace skysift
