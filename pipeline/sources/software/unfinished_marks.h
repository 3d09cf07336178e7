#pragma once

struct AVFrame;

// When an HEVC slice is missing, or damage makes it end early, libavcodec gives out the unfinished picture as
// a good one. So every block of a picture is marked beforehand: where a mark is left, nothing was decoded.

namespace skysift::av {

/// Both take the picture as it is coded, before any cropping.
void put_marks(AVFrame& picture);
bool has_a_mark_left(const AVFrame& picture);

}  // namespace skysift::av
