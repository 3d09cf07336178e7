#include "cuda/nvdec/reference_check.h"

#include <algorithm>
#include <bitset>
#include <functional>
#include <span>

namespace skysift::cuda {
namespace {

constexpr std::size_t kMaxHevcReferences = 16;

/// A picture can make itself the only reference, with the number 0 (memory management operation 5).
bool has_started_afresh(const CUVIDH264PICPARAMS& picture, int surface) {
  return picture.frame_num == 1 && std::ranges::all_of(picture.dpb, [&](const CUVIDH264DPBENTRY& entry) {
           return entry.used_for_reference == 0 ||
                  (entry.PicIdx == surface && entry.FrameIdx == 0 && entry.not_existing == 0);
         });
}

/// For a missing reference, the parser names the nearest picture that it has. That shows if this picture is
/// named twice, or lies on the wrong side in the order of display.
bool lacks_reference_in_hevc(const CUVIDHEVCPICPARAMS& hevc) {
  std::bitset<kMaxHevcReferences> named;
  const auto has_stand_in = [&](std::span<const unsigned char> set, int count, const auto& is_on_its_side) {
    return std::ranges::any_of(set.first(std::min<std::size_t>(count, set.size())), [&](std::size_t entry) {
      if (entry >= named.size() || named[entry] || hevc.RefPicIdx[entry] < 0) {
        return true;
      }
      named.set(entry);
      return !is_on_its_side(hevc.PicOrderCntVal[entry], hevc.CurrPicOrderCntVal);
    });
  };
  return has_stand_in(hevc.RefPicSetStCurrBefore, hevc.NumPocStCurrBefore, std::less()) ||
         has_stand_in(hevc.RefPicSetStCurrAfter, hevc.NumPocStCurrAfter, std::greater());
}

}  // namespace

bool ReferenceCheck::lacks_reference(cudaVideoCodec codec, const CUVIDPICPARAMS& picture) {
  return codec == cudaVideoCodec_H264 ? follows_gap_in_h264(picture)
                                      : lacks_reference_in_hevc(picture.CodecSpecific.hevc);
}

/// The number goes up by one after each reference picture.
bool ReferenceCheck::follows_gap_in_h264(const CUVIDPICPARAMS& picture) {
  const CUVIDH264PICPARAMS& h264 = picture.CodecSpecific.h264;
  const std::optional<Reference> last = last_reference_;
  if (picture.ref_pic_flag != 0) {
    last_reference_ = {h264.frame_num, picture.CurrPicIdx};
  }
  // An IDR picture has the number 0, and the container need not flag it.
  if (!last || (picture.intra_pic_flag != 0 && h264.frame_num == 0)) {
    return false;
  }
  const int numbers = 1 << (std::clamp(h264.log2_max_frame_num_minus4, 0, 12) + 4);
  return h264.frame_num != last->frame_num && h264.frame_num != (last->frame_num + 1) % numbers &&
         !has_started_afresh(h264, last->surface);
}

}  // namespace skysift::cuda
