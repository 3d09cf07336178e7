#include "tests/unit/sources/stand_in_hardware.h"

#include "pipeline/media/packet_screen.h"
#include "pipeline/sources/software/software_decoder.h"

namespace skysift {
namespace {

class StandInSession final : public Decoder {
 public:
  StandInSession(StandInHardware& hardware, const AVCodecParameters& stream, const PictureStore& store)
      : hardware_(hardware), decoder_(stream, store, /*threads=*/1) {}
  ~StandInSession() override { ++hardware_.closed; }

  void send(const AVPacket& packet, const DecodedHandler& handle) override {
    if (packets_++ == hardware_.packets_allowed) {
      ++hardware_.refusals;
      throw HardwareRefusal("too many packets");
    }
    ++hardware_.packets;
    hardware_.gaps += packets_ > 1 && (packet.flags & (kStartsAnew | kIsPlaceholder)) != 0 ? 1 : 0;
    decoder_.send(packet, handle);
  }

  void drain(const DecodedHandler& handle) override {
    ++hardware_.pieces;
    decoder_.drain(handle);
  }

 private:
  StandInHardware& hardware_;
  SoftwareDecoder decoder_;
  int packets_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> StandInHardware::open(const AVCodecParameters& stream, const PictureStore& store,
                                               Pace /*pace*/) {
  if (opened++ >= sessions_allowed) {
    ++closed;
    ++refusals;
    throw HardwareRefusal("too many sessions");
  }
  const av::Owned<AVCodecParameters> codec_alone = av::own(avcodec_parameters_alloc());
  codec_alone->codec_type = stream.codec_type;
  codec_alone->codec_id = stream.codec_id;
  return std::make_unique<StandInSession>(*this, *codec_alone, store);
}

}  // namespace skysift
