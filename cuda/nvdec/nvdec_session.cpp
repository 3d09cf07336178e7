#include "cuda/nvdec/nvdec_session.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "pipeline/media/libav.h"
#include "pipeline/media/packet_screen.h"

namespace skysift::cuda {
namespace {

/// Pictures that are sent to the engine before the first of them is fetched, so that it never idles.
constexpr int kDisplayDelay = 2;
constexpr int kMaxSurfaces = 32;
constexpr int kOutOfMemory = 2;  ///< The CUresult, which the loader's header leaves out.

StreamShape shape_of(const CUVIDEOFORMAT& video) {
  return {video.codec,
          video.chroma_format,
          video.bit_depth_luma_minus8 + 8,
          {static_cast<int>(video.coded_width), static_cast<int>(video.coded_height)}};
}

}  // namespace

cudaVideoCodec codec_of(const AVCodecParameters& stream) {
  return stream.codec_id == AV_CODEC_ID_H264 ? cudaVideoCodec_H264 : cudaVideoCodec_HEVC;
}

NvdecSession::NvdecSession(const NvdecApi& api, DecoderPool& decoders, DecoderExchange& exchange,
                           const AVCodecParameters& stream, const PictureStore& store, Pace pace)
    : api_(api),
      decoders_(decoders),
      exchange_(exchange),
      stream_(stream),
      store_(store),
      display_delay_(pace == Pace::kFile ? kDisplayDelay : 0) {}

NvdecSession::~NvdecSession() {
  if (parser_ != nullptr) {
    api_->cuvidDestroyVideoParser(parser_);
  }
}

void NvdecSession::send(const AVPacket& packet, const DecodedHandler& handle) {
  const PacketHead head = read_packet_head(packet, stream_);
  parameter_sets_.remember(head);
  if ((packet.flags & kStartsAnew) != 0) {
    drain(handle);
  }
  if (parser_ != nullptr) {
    decode(packet, head.role, handle);
    return;
  }
  open_parser();
  decode(*parameter_sets_.put_before(packet), head.role, handle);
}

void NvdecSession::decode(const AVPacket& packet, PictureRole role, const DecodedHandler& handle) {
  if (seat_ && unfetched_ == 0 && role == PictureRole::kRestart) {
    seat_->trade_if_crowded(decoder_);
  }
  incoming_ = {av::timestamp(packet.pts), packet.flags, static_cast<std::size_t>(packet.size)};
  decoded_any_ = false;
  CUVIDSOURCEDATAPACKET data{};
  data.flags = CUVID_PKT_ENDOFPICTURE;
  data.payload = packet.data;
  data.payload_size = packet.size;
  const bool parsed = parse(data, handle);

  // The parser passes over what it cannot make sense of without a word.
  const bool is_passed_over = !decoded_any_ && role != PictureRole::kNone;
  if ((!parsed || is_passed_over) && !incoming_.has(kIsPlaceholder)) {
    handle({std::nullopt, incoming_.timestamp});
  }
}

void NvdecSession::drain(const DecodedHandler& handle) {
  if (parser_ == nullptr) {
    return;
  }
  CUVIDSOURCEDATAPACKET data{};
  data.flags = CUVID_PKT_ENDOFSTREAM;
  if (!parse(data, handle)) {
    handle({});
  }
  api_->cuvidDestroyVideoParser(std::exchange(parser_, nullptr));
  unfetched_ = 0;
}

void NvdecSession::open_parser() {
  NvdecApi::enter();
  CUVIDPARSERPARAMS settings{};
  settings.CodecType = codec_of(stream_);
  settings.ulMaxNumDecodeSurfaces = 1;  // The sequence callback gives the real number.
  settings.ulErrorThreshold = 100;
  settings.ulMaxDisplayDelay = display_delay_;
  settings.pUserData = this;
  settings.pfnSequenceCallback = callback<CUVIDEOFORMAT, &NvdecSession::on_sequence>;
  settings.pfnDecodePicture = callback<CUVIDPICPARAMS, &NvdecSession::on_decode>;
  settings.pfnDisplayPicture = callback<CUVIDPARSERDISPINFO, &NvdecSession::on_display>;
  require(api_->cuvidCreateVideoParser(&parser_, &settings), "create a parser");
}

bool NvdecSession::parse(CUVIDSOURCEDATAPACKET& data, const DecodedHandler& handle) {
  NvdecApi::enter();
  handle_ = &handle;
  const CUresult result = api_->cuvidParseVideoData(parser_, &data);
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  return result == CUDA_SUCCESS;
}

template <class Argument, int (NvdecSession::*kMember)(Argument&)>
int NvdecSession::callback(void* session, Argument* argument) noexcept {
  auto& self = *static_cast<NvdecSession*>(session);
  try {
    return self.failure_ ? 0 : (self.*kMember)(*argument);
  } catch (...) {
    self.failure_ = std::current_exception();
    return 0;
  }
}

int NvdecSession::on_sequence(CUVIDEOFORMAT& video) {
  if (video.codec == cudaVideoCodec_H264 && video.progressive_sequence == 0) {
    throw HardwareRefusal("it may be interlaced");  // Only the software decoder deinterlaces.
  }
  const int surfaces = std::min(video.min_num_decode_surfaces + display_delay_, kMaxSurfaces);
  if (const DecoderPool::Kind kind{shape_of(video), surfaces}; !decoder_ || kind != decoder_->kind()) {
    seat_.reset();
    decoder_.reset();
    decoder_ = std::make_unique<DecoderPool::Lease>(decoders_, kind);
    if (display_delay_ == 0) {
      seat_.emplace(exchange_, kind);
    }
  }
  video_ = video;
  format_ = format_of(video);
  return surfaces;
}

void NvdecSession::require_of_decoder(CUresult result, const char* what) {
  if (result != CUDA_SUCCESS && decoder_) {
    decoder_->condemn();
  }
  require(result, what);
}

/// Where the bitstream leaves range and matrix open, the container's tags count.
PictureFormat NvdecSession::format_of(const CUVIDEOFORMAT& video) const {
  const auto& signal = video.video_signal_description;
  PictureFormat format;
  format.stored = {video.display_area.right - video.display_area.left,
                   video.display_area.bottom - video.display_area.top};
  if (const auto shown = video.display_aspect_ratio; shown.x > 0 && shown.y > 0) {
    format.pixel_aspect = static_cast<double>(shown.x) * format.stored.height /
                          (static_cast<double>(shown.y) * format.stored.width);
  }
  if (video.bit_depth_luma_minus8 > 0) {  // Deep samples fill the top of 16 bits.
    format.extra_bits = 8;
    format.padding_bits = 8 - video.bit_depth_luma_minus8;
  }
  format.full_range = signal.video_full_range_flag != 0 || stream_.color_range == AVCOL_RANGE_JPEG;
  if (store_.keep_color) {
    const bool subsampled = video.chroma_format == cudaVideoChromaFormat_420;
    const bool tagged =
        signal.matrix_coefficients != AVCOL_SPC_RGB && signal.matrix_coefficients != AVCOL_SPC_UNSPECIFIED;
    format.layout = subsampled ? PixelLayout::kSemiPlanar : PixelLayout::kPlanar;
    format.chroma_shift_x = format.chroma_shift_y = subsampled ? 1 : 0;
    format.matrix = av::color_matrix(
        tagged ? signal.matrix_coefficients : static_cast<int>(stream_.color_space), format.stored);
  }
  return format;
}

int NvdecSession::on_decode(CUVIDPICPARAMS& picture) {
  Tag& tag = tags_.at(picture.CurrPicIdx);
  if (picture.field_pic_flag == 0 || picture.second_field == 0) {
    tag = incoming_;
    ++unfetched_;
  }
  const CUresult result = decoder_ ? api_->cuvidDecodePicture(decoder(), &picture) : CUDA_ERROR_UNKNOWN;
  if (result == kOutOfMemory) {  // That is no fault of the file's.
    require_of_decoder(result, "decode a picture");
  }
  tag.failed |= result != CUDA_SUCCESS;
  decoded_any_ = true;
  return 1;
}

int NvdecSession::on_display(CUVIDPARSERDISPINFO& picture) {
  const Tag tag = tags_.at(picture.picture_index);
  --unfetched_;
  if (tag.has(kIsPlaceholder)) {
    return 1;
  }
  Picture result{format_, tag.has(AV_PKT_FLAG_DISCARD) ? nullptr : store_.pool.take(format_.bytes())};
  if (tag.failed || !fetch(picture.picture_index, result.pixels.get())) {
    (*handle_)({});
  } else if (result.pixels) {
    const auto& signal = video_.video_signal_description;
    (*handle_)({std::move(result),
                tag.timestamp,
                tag.has(AV_PKT_FLAG_KEY),
                {signal.color_primaries, signal.transfer_characteristics, signal.matrix_coefficients}});
  }
  return 1;
}

/// Waits for a picture, copies it unless `pixels` is null, and returns whether the engine found it intact.
bool NvdecSession::fetch(int surface, std::byte* pixels) {
  if (seat_) {
    await_decoding(surface);
  }
  CUVIDPROCPARAMS settings{};
  settings.progressive_frame = 1;
  settings.output_stream = copies_.handle();
  unsigned long long address = 0;
  unsigned pitch = 0;
  require_of_decoder(api_->cuvidMapVideoFrame(decoder(), surface, &address, &pitch, &settings),
                     "hand over a picture");
  const cuvidDecodeStatus status = status_of(surface);
  if (pixels != nullptr) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives addresses as integers.
    copy_planes(reinterpret_cast<const std::byte*>(address), pitch, pixels);
  }
  copies_.finish();
  require_of_decoder(api_->cuvidUnmapVideoFrame(decoder(), address), "take back a picture");
  return status != cuvidDecodeStatus_Error && status != cuvidDecodeStatus_Error_Concealed;
}

/// cuvidDecodeStatus_Invalid if the card cannot tell.
cuvidDecodeStatus NvdecSession::status_of(int surface) const {
  CUVIDGETDECODESTATUS status{};
  api_->cuvidGetDecodeStatus(decoder(), surface, &status);
  return status.decodeStatus;
}

/// Mapping an unfinished picture would wait on the card, in a hardware queue that other streams share. One
/// camera's key frame would then delay the frames of others.
void NvdecSession::await_decoding(int surface) {
  constexpr std::chrono::microseconds kInterval{200};
  constexpr int kMostChecks = 500;
  const auto start = std::chrono::steady_clock::now();
  for (int checks = 0; checks < kMostChecks && status_of(surface) == cuvidDecodeStatus_InProgress; ++checks) {
    std::this_thread::sleep_for(kInterval);
  }
  if (unfetched_ == 0) {  // Otherwise it may have been decoded long ago.
    seat_.value().note(tags_.at(surface).bytes, std::chrono::steady_clock::now() - start);
  }
}

void NvdecSession::copy_planes(const std::byte* surface, unsigned pitch, std::byte* out) {
  const int planes =
      format_.layout == PixelLayout::kLuma ? 1 : (format_.layout == PixelLayout::kSemiPlanar ? 2 : 3);
  const std::size_t sample_bytes = format_.sample_bytes();
  for (int plane = 0; plane < planes; ++plane) {
    // An interleaved chroma row is as long as a luma row, whose length is even.
    const std::size_t row_bytes = format_.stored.width * sample_bytes;
    const std::size_t rows = plane == 0 ? format_.stored.height : format_.chroma().height;
    const std::size_t first_row = plane * round_up<std::size_t>(video_.coded_height, 2) +
                                  (video_.display_area.top >> (plane == 0 ? 0 : format_.chroma_shift_y));
    const std::byte* from = surface + first_row * pitch + video_.display_area.left * sample_bytes;
    check(cudaMemcpy2DAsync(out, row_bytes, from, pitch, row_bytes, rows, cudaMemcpyDeviceToDevice,
                            copies_.handle()),
          "copying a decoded picture");
    out += row_bytes * rows;
  }
}

}  // namespace skysift::cuda
