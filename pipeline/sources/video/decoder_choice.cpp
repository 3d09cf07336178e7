#include "pipeline/sources/video/decoder_choice.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "pipeline/media/libav.h"
#include "pipeline/media/packet_screen.h"
#include "pipeline/sources/software/software_decoder.h"

namespace skysift {
namespace {

/// NVDEC's sessions take every gap in the numbers of H.264's frames for a loss.
class GaplessSession final : public Decoder {
 public:
  explicit GaplessSession(std::unique_ptr<Decoder> session) : session_(std::move(session)) {}

  void send(const AVPacket& packet, const DecodedHandler& handle) override {
    if ((packet.flags & kFollowsHarmlessGap) != 0) {
      throw HardwareRefusal("frames were taken out of it, as a temporal layer is");
    }
    session_->send(packet, handle);
  }
  void drain(const DecodedHandler& handle) override { session_->drain(handle); }

 private:
  std::unique_ptr<Decoder> session_;
};

}  // namespace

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

std::unique_ptr<Decoder> DecoderChoice::open_hardware() const {
  std::unique_ptr<Decoder> session = hardware_->open(stream_, store_, pace_);
  return stream_.codec_id == AV_CODEC_ID_H264 ? std::make_unique<GaplessSession>(std::move(session))
                                              : std::move(session);
}

bool DecoderChoice::attempt(std::unique_ptr<Decoder>& decoder, const std::function<void(Decoder&)>& work) {
  try {
    if (!decoder) {
      decoder = takes_hardware() ? open_hardware() : open_software();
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
