#include "pipeline/sources/video/decoder_choice.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "pipeline/media/libav.h"
#include "pipeline/sources/software/software_decoder.h"

namespace skysift {

DecoderChoice::DecoderChoice(std::string name, const AVCodecParameters& stream, const ReadContext& context,
                             Pace pace, std::function<int()> threads)
    : name_(std::move(name)),
      stream_(stream),
      store_(context.store),
      hardware_(context.hardware),
      pace_(pace),
      threads_(std::move(threads)) {
  if (const auto objection = takes_hardware() ? hardware_->objection(stream) : std::nullopt) {
    explain(*objection);
    hardware_ = nullptr;
  }
}

std::unique_ptr<Decoder> DecoderChoice::open_software() const {
  return std::make_unique<SoftwareDecoder>(stream_, store_, threads_());
}

bool DecoderChoice::attempt(std::unique_ptr<Decoder>& decoder, const std::function<void(Decoder&)>& work) {
  try {
    if (!decoder) {
      decoder = takes_hardware() ? hardware_->open(stream_, store_, pace_) : open_software();
    }
    work(*decoder);
    return true;
  } catch (const HardwareRefusal& refusal) {
    explain(refusal.what());
    decoder = open_software();
    return false;
  }
}

void DecoderChoice::explain(const std::string& cause) {
  if (!has_explained_.exchange(true)) {
    spdlog::info("{}: decoding in software: {}", name_, cause);
  }
}

}  // namespace skysift
