#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "pipeline/sources/reader.h"

namespace skysift {

/// Opens a stream's decoders: on the hardware if it takes the stream, and otherwise in software. The log
/// says why, once. Thread-safe.
class DecoderChoice {
 public:
  /// `threads` is asked for each decoder in software. `stream` and `context` must outlive the decoders.
  DecoderChoice(std::string name, const AVCodecParameters& stream, const ReadContext& context, Pace pace,
                std::function<int()> threads);

  [[nodiscard]] bool takes_hardware() const { return hardware_ != nullptr; }
  [[nodiscard]] std::unique_ptr<Decoder> open_software() const;

  /// Does `work` with `decoder`, which is opened first if it is null. If the hardware refuses, it returns
  /// false, and `decoder` is a new one in software.
  bool attempt(std::unique_ptr<Decoder>& decoder, const std::function<void(Decoder&)>& work);

 private:
  void explain(const std::string& cause);

  std::string name_;
  const AVCodecParameters& stream_;
  const PictureStore& store_;
  DecodingHardware* hardware_;
  Pace pace_;
  std::function<int()> threads_;
  std::atomic<bool> has_explained_ = false;
};

}  // namespace skysift
