#pragma once

#include "stages/census/census.h"
#include "stages/colorize/colorize.h"
#include "stages/convolve/convolve.h"
#include "stages/crop/crop.h"
#include "stages/draw/draw.h"
#include "stages/fields/arithmetic.h"
#include "stages/fields/invert.h"
#include "stages/fields/masks.h"
#include "stages/fields/overlay.h"
#include "stages/fields/remap.h"
#include "stages/fields/upsample.h"
#include "stages/fields/visualize.h"
#include "stages/flow/flow.h"
#include "stages/frame/deep_frame.h"
#include "stages/frame/frame.h"
#include "stages/frame/read_plane.h"
#include "stages/frame/views.h"
#include "stages/grayscale/grayscale.h"
#include "stages/keyframes/keyframes.h"
#include "stages/match/match.h"
#include "stages/motion/motion.h"
#include "stages/resize/resize.h"
#include "stages/retarget/retarget.h"
#include "stages/rig/depth.h"
#include "stages/scale_space/dog.h"
#include "stages/scale_space/octaves.h"
#include "stages/sift/sift.h"
#include "stages/stabilize/stabilize.h"
#include "stages/stereo/stereo.h"
#include "stages/yuv/yuv.h"

namespace skysift {

template <class... Ops>
struct OperationList {};

/// Every operation. Each back end gets a kernel for each; those with a `describe` function are stage types.
// clang-format off
using Operations = OperationList<
    GrayTo32Bits,
    Resize,
    Crop,
    retarget::CoherentSeams,
    retarget::ExactSeams,
    retarget::Convert<Rgb, retarget::Pixel>,
    retarget::Convert<std::uint8_t, retarget::Pixel>,
    retarget::Convert<retarget::Pixel, Rgb>,
    retarget::Convert<retarget::Pixel, std::uint8_t>,
    retarget::Origins,
    retarget::Pick,
    retarget::Protect,
    retarget::Resample,
    retarget::Transpose,
    Convolve,
    Octaves,
    Dog,
    Sift,
    Match,
    Motion,
    SurveyCells,
    Stabilize,
    Census,
    Stereo,
    DisparityToDepth,
    Draw,
    DenseFlow,
    CrossCheckFlow,
    Remap,
    ConvertField,
    IdentityField,
    ScaleField,
    UpsampleField,
    InvertField,
    OverlayField,
    MaskGrayImage,
    MaskColorImage,
    MaskField,
    ValidMask,
    VisualizeField,
    Colorize,
    DistanceToColor,
    LevelsToBytes<float>,
    LevelsToBytes<std::uint16_t>,
    LevelsToBytes<std::uint32_t>,
    MeasureScale,
    ImageToYuv,
    NeutralPlane<std::uint8_t>,
    NeutralPlane<std::uint16_t>,
    PlaneMean<std::uint8_t>,
    PlaneMean<std::uint16_t>,
    WriteYuvCoding,
    ReadPlane,
    FrameToColor,
    StretchDeepGray,
    ViewToSamples,
    GrayToFloat,
    Decimate>;
// clang-format on

}  // namespace skysift
